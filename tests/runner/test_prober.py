from dataclasses import replace
from random import Random

import pytest

from kvv_probe.checks import judge
from kvv_probe.runner.prober import Prober
from kvv_probe.vocabulary import Reason, Signal, Verdict
from kvv_probe.wire.reply import ToolCall, Usage
from tests.runner.scripted import INVALID, SAY_HI, Scripted, says, target_with

HI = says("hi")
LOOP = {
    "tools": [{"name": "f"}, {"name": "g"}],
    "steps": [
        {"prompt": "Call f and g.", "expect": {"calls": [{"name": "f"}, {"name": "g"}]}},
        {"results": ["from f", "from g"], "expect": {"text": "hi"}},
    ],
}
CALLS = says(
    "",
    calls=(ToolCall("1", "g", "{}"), ToolCall("2", "f", "")),
    finish_reason="tool_calls",
    reasoning="hm",
    reasoning_field="reasoning_content",
)


@pytest.fixture
def run(tmp_path):
    async def run(probe, send, times=1, share_controls_for=0, **fields):
        target = target_with(tmp_path, probe, **fields)
        prober = Prober(send, target.rules, Random(0), share_controls_for=share_controls_for)
        return [await prober.run(target.probes[0]) for _ in range(times)]

    return run


@pytest.mark.parametrize("probe", [SAY_HI, INVALID])
@pytest.mark.parametrize("status", [401, 402, 404, 408, 429, 500, 503])
async def test_an_outage_is_no_quality_result(run, probe, status):
    [result] = await run(probe, Scripted(status))
    assert (result.verdict, result.observations) == (Verdict.INCONCLUSIVE, {Signal.AVAILABILITY: False})


@pytest.mark.parametrize("status", [400, 413, 422])
async def test_a_refusal_is_an_outage_if_a_plain_request_gets_it_too(run, status):
    send = Scripted(status)
    [result] = await run(SAY_HI, send)
    assert (result.reason, result.observations) == (Reason.ALL_REFUSED, {Signal.AVAILABILITY: False})
    assert send.requests[-1].keys() == {"messages", "stream", "max_tokens"}
    [result] = await run(SAY_HI, Scripted(status, HI))
    assert result.reason is Reason.REQUEST_REJECTED


@pytest.mark.parametrize(("finish", "reason"), [("length", None), ("stop", Reason.USAGE_INCONSISTENT)])
async def test_reasoning_that_the_cap_cut_may_count_one_token_more(run, finish, reason):
    cut = says("hi", reasoning="hm", finish_reason=finish, usage=Usage(20, 16, 36, reasoning=17))
    [result] = await run({"prompt": "Hello.", "max_tokens": 16}, Scripted(cut))
    assert result.reason is reason


@pytest.mark.parametrize(
    ("counted", "passes"), [(83, False), (85, False), (86, True), (89, True), (90, False)]
)
async def test_a_prompt_count_may_be_three_over_the_true_one_but_never_under(run, counted, passes):
    probe = {"prompt": "hello", "expect": {"prompt_tokens": {"count": 86}}}
    [result] = await run(probe, Scripted(says("hi", usage=Usage(counted, 5, counted + 5))))
    assert result.reason is (None if passes else Reason.PROMPT_TOKENS_WRONG)


async def test_a_wrong_answer_is_not_retried(run):
    send = Scripted(says("bye"), HI)
    [result] = await run(SAY_HI, send)
    assert (result.reason, len(send.requests)) == (Reason.WRONG_ANSWER, 1)
    assert result.observations[Signal.TEXT_OUTPUT] is False


@pytest.mark.parametrize(
    ("outcomes", "reason"),
    [
        ([500, HI] * 4 + [500], Reason.PERSISTENT_SERVER_ERROR),
        ([501, HI] * 4 + [501], Reason.PERSISTENT_SERVER_ERROR),
        ([503, HI] * 4 + [503], Reason.SERVER_ERROR),
        ([500, HI, HI], Reason.SERVER_ERROR),
        ([500, HI, 500, 500], Reason.SERVER_ERROR),
    ],
)
async def test_a_500_fails_only_if_it_persists_between_good_controls(run, outcomes, reason):
    [result] = await run(SAY_HI, Scripted(*outcomes))
    assert result.reason is reason


async def test_a_stray_500_after_a_mended_fault_is_an_outage_again(run):
    send = Scripted(*[500, HI] * 4, 500, *[500, HI, 500], HI, *[500, HI, HI])
    reasons = [result.reason for result in await run(SAY_HI, send, times=4)]
    assert reasons == [*[Reason.PERSISTENT_SERVER_ERROR] * 2, None, Reason.SERVER_ERROR]


@pytest.mark.parametrize(
    ("outcomes", "reason"),
    [
        ([400, HI], None),
        ([422, HI], None),
        ([HI], Reason.NOT_REJECTED),
        ([413, HI], Reason.UNEXPECTED_STATUS),
        ([400, 400, HI], Reason.CONTROL_FAILED),
        ([400, 400, 400], Reason.ALL_REFUSED),
        ([400, 503], Reason.SERVER_ERROR),
    ],
)
async def test_a_rejection_needs_a_400_or_422_and_a_good_control(run, outcomes, reason):
    send = Scripted(*outcomes)
    [result] = await run(INVALID, send)
    assert result.reason is reason
    assert not any("temperature" in request for request in send.requests[1:])


@pytest.mark.parametrize(("share_for", "controls"), [(0, [1, 1]), (3600, [1, 0])])
async def test_controls_are_shared_only_on_request(run, share_for, controls):
    results = await run(INVALID, Scripted(400, HI, 400, HI), times=2, share_controls_for=share_for)
    assert [(result.verdict, len(result.controls)) for result in results] == [
        (Verdict.PASS, n) for n in controls
    ]


async def test_a_bug_in_a_check_is_inconclusive(run, monkeypatch):
    monkeypatch.setattr(judge, "FREE_CHECKS", (lambda case: 1 / 0,))
    [result] = await run(SAY_HI, Scripted(HI))
    assert (result.verdict, result.reason) == (Verdict.INCONCLUSIVE, Reason.CHECK_CRASHED)
    assert Signal.TEXT_OUTPUT not in result.observations


async def test_reasoning_that_uses_the_cap_is_inconclusive(run):
    cut = says(
        "",
        reasoning="hm",
        reasoning_field="reasoning_content",
        finish_reason="length",
        usage=Usage(20, 2048, 2068),
    )
    [result] = await run(SAY_HI, Scripted(cut))
    assert (result.reason, result.observations[Signal.REASONING_CAP]) == (Reason.REASONING_USED_CAP, False)


async def test_the_live_reply_goes_back_with_each_calls_own_result(run):
    send = Scripted(CALLS, HI)
    [result] = await run(LOOP, send)
    _, assistant, *results = send.requests[1]["messages"]
    assert (result.verdict, assistant["reasoning_content"]) == (Verdict.PASS, "hm")
    assert [(each["tool_call_id"], each["content"]) for each in results] == [("1", "from g"), ("2", "from f")]


async def test_refusing_its_own_message_is_named(run):
    [result] = await run(LOOP, Scripted(CALLS, 400, HI))
    assert result.reason is Reason.REPLAY_REJECTED


async def test_each_run_draws_fresh_values(run):
    send = Scripted(HI)
    await run({"prompt": "Say <<code>>."}, send, times=3)
    assert len({request["messages"][0]["content"] for request in send.requests}) == 3


@pytest.mark.parametrize(("served", "reason"), [("DeepInfra", None), ("Together", Reason.WRONG_PROVIDER)])
async def test_who_served_is_held_to_the_pin(run, served, reason):
    [result] = await run(SAY_HI, Scripted(says("hi", provider=served)), provider="deepinfra/fp8")
    assert result.reason is reason


@pytest.mark.parametrize(
    ("content", "reasoning", "usage", "reason"),
    [
        ("Well, so", "", Usage(20, 2048), Reason.ANSWER_USED_CAP),
        ("", "", Usage(20, 2048, 2068, reasoning=0), Reason.ANSWER_USED_CAP),
        ("Well, let me tell you a story", "hm", Usage(20, 2048, reasoning=2), Reason.ANSWER_USED_CAP),
        ("h", "Let me think about it", Usage(20, 2048), Reason.REASONING_USED_CAP),
        ("", "", Usage(20, 2048, reasoning=2048), Reason.REASONING_USED_CAP),
    ],
)
async def test_a_cut_is_put_down_to_reasoning_only_if_that_took_the_room(
    run, content, reasoning, usage, reason
):
    cut = says(content, reasoning=reasoning, usage=usage, finish_reason="length")
    [result] = await run(SAY_HI, Scripted(cut))
    assert (result.reason, result.verdict) == (reason, Verdict.INCONCLUSIVE)
    assert result.observations[Signal.REASONING_CAP] is False


@pytest.mark.parametrize("adds_up", [True, False])
@pytest.mark.parametrize("count", ["prompt", "completion", "total", "reasoning"])
async def test_an_impossible_count_is_a_finding_about_the_count_alone(run, count, adds_up):
    reply = says("hi", usage=replace(Usage(20, 5), **{count: 5_000_000}))
    [result] = await run(SAY_HI, Scripted(reply), promises={"usage_adds_up": adds_up})
    assert (result.reason, result.findings[0].got) == (Reason.USAGE_INCONSISTENT, "5,000,000")
    assert (result.observations[Signal.TEXT_OUTPUT], result.observations[Signal.REPLY_INTEGRITY]) == (
        True,
        False,
    )


async def test_an_impossible_prompt_count_is_not_learned(run):
    probe = {"prompt": "Say hi.", "expect": {"prompt_tokens": {"count": 20}}}
    [result] = await run(probe, Scripted(says("hi", usage=Usage(5_000_000, 5))))
    assert (result.reason, result.counts, result.token_difference) == (Reason.USAGE_INCONSISTENT, (), None)
