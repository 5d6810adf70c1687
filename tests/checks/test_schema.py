import asyncio

import pytest

from kvv_probe.checks.schema import UnusableSchemaError, vet, violation
from tests.wire.servers import answer, serving

RUNAWAY = "^(a|a)+$"
BAIT = "a" * 60 + "!"


async def test_a_remote_reference_fetches_nothing():
    handler = answer({"type": "string"})
    async with serving(handler) as url:
        for use in (vet, lambda schema: violation(schema, {"a": 1})):
            with pytest.raises(UnusableSchemaError):
                await asyncio.to_thread(use, {"properties": {"a": {"$ref": f"{url}/schema.json"}}})
    assert handler.seen == []


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"pattern": RUNAWAY}, BAIT),
        ({"items": {"$schema": "http://json-schema.org/draft-07/schema#", "pattern": RUNAWAY}}, [BAIT]),
        ({"additionalProperties": False, "patternProperties": {RUNAWAY: {}}}, {BAIT: 1}),
        ({"$ref": "#"}, 1),
    ],
)
def test_a_schema_that_would_run_away_is_given_up(schema, value):
    with pytest.raises(UnusableSchemaError):
        violation(schema, value)


def test_decimal_multiples_are_exact():
    assert violation({"multipleOf": 0.01}, 0.07) is None
    assert violation({"multipleOf": 0.01}, 0.075).validator == "multipleOf"
