"""The metrics of fingerprints. Their names are public."""

from kvv_probe.telemetry.meter import Family

BY_METHOD = ("target", "method")

METHOD = Family(
    "kvv_probe_fingerprint_method_info", "gauge", "1 for the method in use, `none` if none works.", BY_METHOD
)
CHANGED = Family(
    "kvv_probe_fingerprint_changed", "gauge", "1 while the fingerprint differs from its baseline."
)
DISTANCE = Family(
    "kvv_probe_fingerprint_distance", "gauge", "The last batch's distance from the baseline.", BY_METHOD
)
REFERENCE_DISTANCE = Family(
    "kvv_probe_fingerprint_reference_distance",
    "gauge",
    "The distance from the reference endpoint.",
    BY_METHOD,
)
ALL = (METHOD, CHANGED, DISTANCE, REFERENCE_DISTANCE)
