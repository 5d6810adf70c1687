"""The shipped probes against hosts that are healthy in their own way, or down in their own way."""

import json
import re

import pytest

from kvv_probe.vocabulary import Reason, Signal, Verdict
from kvv_probe.wire import pace
from kvv_probe.wire.protocols.chat import decode
from kvv_probe.wire.tokens import estimate_prompt_tokens
from tests.probes.rig import not_passed
from tests.support.hosts import host, refusal
from tests.support.probing import make_target, run_probes

WITH_HISTORIES = ["agent_loop", "fidelity", "prompt_tokens", "tool_trigger", "vision"]


def turns(body):
    return [message for message in body["messages"] if message["role"] == "assistant"]


def refuses_field(name):
    return lambda body: (
        refusal(f"{name} is unsupported") if any(name in turn for turn in turns(body)) else None
    )


def refuses_empty_text(body):
    return refusal("text content is empty") if any(turn["content"] == "" for turn in turns(body)) else None


def raises_on_kimi_ids(body):
    ids = [call["id"] for turn in turns(body) for call in turn.get("tool_calls", ())]
    return None if all(re.fullmatch(r"[\w-]+", each) for each in ids) else refusal("bad id", 500)


@pytest.mark.parametrize(
    ("rule", "dialect", "failing"),
    [
        (refuses_field("reasoning_content"), "reasoning_field", []),
        (refuses_field("reasoning_content"), "content_as_parts", []),
        (refuses_field("reasoning"), "extra_fields", []),
        (raises_on_kimi_ids, "call_ids_opaque", []),
        # That empty text is taken for null is just what this probe tests.
        (refuses_empty_text, "null_content", ["prompt_tokens.history.spellings"]),
    ],
)
async def test_a_canned_history_follows_the_hosts_habits(rule, dialect, failing):
    with host(rule, dialects=[dialect]) as server:
        results = await run_probes(make_target(server.url, suites=WITH_HISTORIES))
    assert [key.rpartition(".")[0] for key in not_passed(results)] == failing


async def test_a_host_that_refuses_its_own_spelling_still_fails():
    with host(refuses_field("reasoning_content")) as server:
        [result] = await run_probes(make_target(server.url), "fidelity.history")
    assert result.reason is Reason.REQUEST_REJECTED


async def test_a_respelled_probe_is_refused_only_once_and_keeps_its_counts():
    with host(refuses_field("reasoning_content"), dialects=["reasoning_field", "call_ids_opaque"]) as server:
        first, second = await run_probes(make_target(server.url), "prompt_tokens.history.tool_turn", times=2)
    assert (bool(first.controls), second.controls) == (True, ())
    assert [each.body for each in first.exchanges] == [each.body for each in second.exchanges]
    assert "functions.lookup" not in json.dumps(second.exchanges[0].body)


@pytest.mark.parametrize(
    ("message", "status"),
    [
        ("Upstream request failed", 400),
        ("maximum context length", 400),
        ("requires --tool-call-parser", 400),
        ("no route to the backend", 422),
        ("blocked by a guardrail", 404),
    ],
)
async def test_a_refusal_of_everything_is_an_outage(message, status):
    with host(lambda _: refusal(message, status)) as server:
        results = await run_probes(make_target(server.url, suites=["params", "agent_loop"]))
    assert {(each.verdict, each.observations[Signal.AVAILABILITY]) for each in results} == {
        (Verdict.INCONCLUSIVE, False)
    }


async def test_an_upstream_error_that_only_tools_get_is_a_fault():
    with host(lambda body: refusal("Upstream request failed") if "tools" in body else None) as server:
        [result] = await run_probes(make_target(server.url), "tool_trigger.due.weather")
    assert result.reason is Reason.PERSISTENT_SERVER_ERROR


@pytest.mark.parametrize(
    ("reported", "fields", "reason"),
    [
        ({"max_model_len": 8192}, {}, Reason.CONTEXT_TOO_SHORT),
        ({"meta": {"n_ctx": 16384}}, {}, Reason.CONTEXT_TOO_SHORT),
        ({"max_model_len": 16384}, {"context_tokens": 16384}, None),
        ({"context_length": 131072}, {}, None),
        ({"context_length": 131072}, {"context_tokens": 262144}, Reason.CONTEXT_TOO_SHORT),
        ({"max_model_len": "short"}, {}, None),
    ],
)
async def test_the_context_that_a_host_reports_is_held_to_the_configs_or_the_profiles_least(
    reported, fields, reason
):
    with host(models=[{"id": "other", "max_model_len": 1}, {"id": "kimi-k3", **reported}]) as server:
        [result] = await run_probes(make_target(server.url, **fields), "long_context.recall_and_cache")
    assert result.reason is reason


def with_context(tokens):
    def rule(body):
        body["model"] = "kimi-k3"
        if (
            0.88 * estimate_prompt_tokens(decode(body)) + decode(body).cap > tokens
        ):  # Filler counts less than it looks.
            return refusal(f"This model's maximum context length is {tokens} tokens")
        return None

    return rule


def caps(server):
    return [request["max_tokens"] for request in server.seen if isinstance(request, dict)]


async def test_a_profiles_cap_that_the_host_has_no_room_for_is_lowered_and_remembered():
    with host(with_context(16384)) as server:
        target = make_target(server.url, model="kimi-k2-thinking")
        results = await run_probes(target, "fidelity.history", times=2)
    assert (not_passed(results), caps(server)) == ({}, [16384, 2048, 2048])


async def test_a_cap_that_the_config_asks_for_is_not_lowered():
    with host(with_context(16384)) as server:
        target = make_target(server.url, model="kimi-k2-thinking", probes={"*": {"max_tokens": 16384}})
        [result] = await run_probes(target, "fidelity.history")
    assert result.reason is Reason.CONTEXT_TOO_SHORT


async def test_a_long_prompt_lowers_only_its_own_cap():
    with host(with_context(20000)) as server:
        target = make_target(server.url, model="kimi-k2-thinking")
        results = await run_probes(target, "long_context.recall_and_cache")
    assert (not_passed(results), caps(server)) == ({}, [16384, 2048, 16384])


@pytest.mark.parametrize(("context", "sizes"), [(12288, []), (131072, [128000])])
async def test_prompt_and_cap_fit_a_known_context_at_the_first_try(context, sizes):
    with host(with_context(context)) as server:
        fields = {"context_tokens": context, "long_context": {"sizes": sizes}}
        results = await run_probes(
            make_target(server.url, model="kimi-k2-thinking", **fields), "long_context"
        )
    assert (not_passed(results), len(caps(server))) == ({}, 2 + len(sizes))


@pytest.mark.parametrize(("refusals", "reason"), [(1, Reason.CONTEXT_TOO_SHORT), (9, Reason.RATE_LIMITED)])
async def test_a_rate_limit_on_the_listing_hides_no_short_context(monkeypatch, refusals, reason):
    monkeypatch.setattr(pace, "RESEND_WAITS", [0.001] * 5)
    answers = (refusal("slow down", 429) for _ in range(refusals))
    with host(
        models=[{"id": "kimi-k3", "max_model_len": 8192}], on_get=lambda: next(answers, None)
    ) as server:
        [result] = await run_probes(make_target(server.url), "long_context.recall_and_cache")
    assert result.reason is reason


async def test_a_history_refused_inside_a_200_is_respelled_too():
    def rule(body):
        return refusal("bad turn", 200) if any("reasoning_content" in turn for turn in turns(body)) else None

    with host(rule, dialects=["reasoning_field"]) as server:
        assert not_passed(await run_probes(make_target(server.url), "fidelity.history")) == {}


async def test_a_stray_error_inside_a_200_is_not_erased():
    errors = iter([refusal("oops", 200)])
    with host(lambda _: next(errors, None), dialects=["reasoning_field"]) as server:
        [result] = await run_probes(make_target(server.url), "fidelity.history")
    assert result.reason is Reason.ERROR_IN_REPLY
