import asyncio

from prometheus_client.parser import text_string_to_metric_families

from kvv_probe.catalog.catalog import shipped_catalog
from kvv_probe.runner.result import unsent
from kvv_probe.telemetry import metrics
from kvv_probe.telemetry.meter import Meter, render
from kvv_probe.vocabulary import Reason


def series_of(*meters):
    families = text_string_to_metric_families(asyncio.run(render(meters)).decode())
    return [each for family in families for each in family.samples if each.name.startswith("kvv_probe")]


def fail(meter, reasons):
    probe = next(iter(shipped_catalog().probes.values()))
    for reason in reasons:
        metrics.count_result(meter, unsent(probe, reason), now=1)


def test_the_library_reads_back_every_label_and_value():
    odd, own = 'a "b" \\n\n{é}', Meter()
    host = Meter(odd)
    host.set(metrics.CAUSE, odd, value=True)
    host.add(metrics.COST, amount=12345678.25)
    own.set(metrics.BUILD, "1.0", value=1)
    own.set(metrics.INTERVAL, value=0.02)
    assert [sample[:3] for sample in series_of(own, host)] == [
        ("kvv_probe_cost_total", {"target": odd}, 12345678.25),
        ("kvv_probe_probable_cause_info", {"target": odd, "cause": odd}, 1),
        ("kvv_probe_build_info", {"version": "1.0"}, 1),
        ("kvv_probe_interval_seconds", {}, 0.02),
    ]


def test_a_histogram_is_cumulative():
    meter = Meter("host")
    for seconds in (0.5, 2, 1000):
        meter.time(metrics.DURATION, seconds)
    *buckets, count, total = series_of(meter)
    counts = {bucket.labels["le"]: bucket.value for bucket in buckets}
    assert [counts[bound] for bound in ("0.5", "1.0", "2.5", "300.0", "+Inf")] == [1, 1, 2, 2, 3]
    assert (count.value, total.value, total.labels) == (3, 1002.5, {"target": "host"})


def test_the_reasons_longest_unseen_make_room_and_the_latest_always_stay():
    meter, reasons = Meter("host"), list(Reason)[:40]
    meter.time(metrics.DURATION, None)
    for number in range(160):
        meter.add(metrics.TOKENS, str(number))
    fail(meter, [*reasons, reasons[0]])
    metrics.drop_old_reasons(meter)
    assert len(series_of(meter)) == metrics.MOST_SERIES
    assert [meter.get(metrics.FAILURES, reasons[place]) for place in (0, 1, -1)] == [2, None, 1]
    for number in range(160, 300):
        meter.add(metrics.TOKENS, str(number))
    metrics.drop_old_reasons(meter)
    assert len(meter.series(metrics.FAILURES)) == metrics.FEWEST_REASONS
