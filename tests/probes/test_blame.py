"""A sound server with a careless model is never blamed. That real faults still are is in test_faults."""

import re
from dataclasses import replace
from itertools import count

import pytest

from kvv_probe.simulator import FAULTS
from kvv_probe.simulator.chat import Reply
from kvv_probe.simulator.quirk import Quirk
from kvv_probe.vocabulary import Reason
from tests.probes.rig import OPT_IN, probe

NAMED_PROBES = (
    "fidelity.history",
    "fidelity.long_history",
    "fidelity.stop",
    "fidelity.schema_visible",
    "fidelity.cap",
    "agent_loop.long_result",
    "agent_loop.results_*",
    "agent_loop.many_tools",
    "k3_features.dynamic_tools.first",
    "long_context.recall_and_cache",
    "vision",
)


@pytest.fixture
def model(monkeypatch):
    def model(draft):
        monkeypatch.setitem(FAULTS, "careless", Quirk("The model answers badly", draft=draft))
        return ["careless"]

    return model


def declines(draft, context):
    """It gets every code wrong in a call that holds one, and otherwise says no."""
    calls = [
        replace(call, arguments=re.sub(r"[A-Z]{3}\d{4}", "unknown", call.arguments)) for call in draft.calls
    ]
    can_call = calls != list(draft.calls)
    return replace(draft, calls=tuple(calls)) if can_call else Reply(content="Sorry, no.")


@pytest.mark.parametrize("pattern", NAMED_PROBES)
async def test_a_model_that_declines_is_named_as_the_cause(model, pattern):
    results = await probe(pattern, faults=model(declines), promises=OPT_IN)
    assert {each.reason for each in results} == {Reason.MODEL_SLIP}


async def test_a_model_that_mistypes_one_code_is_told_by_the_count(model):
    def mistypes(draft, _):
        return replace(draft, content=re.sub(r"\d", "x", draft.content, count=1))

    [result] = await probe("fidelity.history", faults=model(mistypes))
    assert (result.reason, len(result.controls)) == (Reason.MODEL_SLIP, 1)
    assert "the text arrived" in result.findings[0].got


async def test_a_dropped_message_is_found_even_where_the_model_gives_no_code_at_all(model):
    [result] = await probe("fidelity.history", faults=["older_turns_dropped", *model(declines)])
    assert result.reason is Reason.MESSAGE_DROPPED
    assert "the prompt counts +0 tokens" in result.findings[0].got


async def test_one_slip_beside_a_good_control_blames_nobody(model):
    requests = count()
    faults = model(lambda draft, context: draft if next(requests) else declines(draft, context))
    [result] = await probe("fidelity.stop.string", faults=faults)
    assert (result.reason, len(result.controls)) == (Reason.WRONG_ANSWER, 2)


async def test_without_token_counts_nobody_is_blamed():
    [result] = await probe("fidelity.history", faults=["system_message_dropped", "usage_missing"])
    assert (result.reason, result.controls) == (Reason.WRONG_ANSWER, ())


@pytest.mark.parametrize(
    ("fault", "pattern", "reason"),
    [
        ("tool_results_html_escaped", "agent_loop.chain", Reason.TOOL_RESULT_LOST),
        ("argument_unicode_mangled", "agent_loop.results_intact", Reason.WRONG_ARGUMENTS),
    ],
)
async def test_damaged_text_is_no_slip(fault, pattern, reason):
    assert {each.reason for each in await probe(pattern, faults=[fault])} == {reason}
