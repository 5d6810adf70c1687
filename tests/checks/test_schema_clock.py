import gc
from types import SimpleNamespace

import pytest

from kvv_probe.checks import schema

NESTED = {"type": "array", "items": {"$ref": "#"}}


def test_a_long_garbage_collection_is_not_charged_to_the_schema(monkeypatch):
    collections = []
    # By this clock, each collection takes a second and nothing else takes any time.
    monkeypatch.setattr(schema, "time", SimpleNamespace(thread_time=lambda: len(collections)))
    thresholds = gc.get_threshold()
    gc.callbacks.append(lambda phase, _: collections.append(phase))
    gc.set_threshold(1)
    try:
        assert schema.violation(NESTED, [[[[]]]] * 20) is None
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.pop()


def test_collection_resumes_after_a_schema_that_runs_away():
    with pytest.raises(schema.UnusableSchemaError):
        schema.violation({"$ref": "#"}, 1)
    assert gc.isenabled()
