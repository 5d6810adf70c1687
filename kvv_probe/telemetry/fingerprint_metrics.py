"""The metrics of fingerprints. Their names are public."""

from kvv_probe.fingerprint.reference import ReferenceDistance
from kvv_probe.fingerprint.tracker import Fingerprint, Phase
from kvv_probe.telemetry.meter import Family, Meter
from kvv_probe.telemetry.metrics import OBSERVATIONS
from kvv_probe.vocabulary import Signal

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


def show_fingerprint(meter: Meter, own: Fingerprint, from_reference: ReferenceDistance) -> None:
    for family in ALL:
        meter.clear(family)
    meter.set(CHANGED, value=own.phase is Phase.CHANGED)
    if own.method:
        meter.set(METHOD, own.method, value=1)
        meter.set(DISTANCE, own.method, value=own.distance)
        for outcome in ("good", "bad"):
            meter.add(OBSERVATIONS, Signal.FINGERPRINT, outcome, amount=0)
    elif own.phase is Phase.UNAVAILABLE:
        meter.set(METHOD, "none", value=1)
    if from_reference.method:
        meter.set(REFERENCE_DISTANCE, from_reference.method, value=from_reference.distance)
