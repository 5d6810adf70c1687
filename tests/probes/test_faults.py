"""Every fault of the simulator is caught, for the reason that names it, by a probe that comes round often."""

import pytest

from kvv_probe.simulator import FAULTS
from kvv_probe.vocabulary import Verdict
from tests.probes.rig import FREQUENT_LANES, OPT_IN, not_passed, probe

CAUGHT = {
    "tools_get_500": ("agent_loop.parallel_calls", "persistent_server_error"),
    "own_message_rejected": ("agent_loop.round_trip", "replay_rejected"),
    "fixed_value_rejected": ("params.accepts_documented", "request_rejected"),
    "params_not_enforced": ("params.rejects_temperature", "not_rejected"),
    "temperature_not_enforced": ("params.rejects_temperature", "not_rejected"),
    "top_p_not_enforced": ("params.rejects_top_p", "not_rejected"),
    "assistant_opener_dropped": ("prompt_tokens.known.hello", "prompt_tokens_wrong"),
    "hidden_system_prompt": ("prompt_tokens.known.hello", "prompt_tokens_wrong"),
    "prompt_tokens_inflated": ("prompt_tokens.known.hello", "prompt_tokens_wrong"),
    "content_as_list_literal": ("prompt_tokens.text_parts", "prompt_tokens_wrong"),
    "streamed_prompt_tokens_differ": ("prompt_tokens.streamed_equals_unstreamed", "prompt_tokens_wrong"),
    "tool_results_dropped": ("agent_loop.round_trip", "tool_result_lost"),
    "tool_result_parts_dropped": ("agent_loop.results_intact", "tool_result_lost"),
    "tool_results_swapped": ("agent_loop.results_intact", "tool_result_lost"),
    "tool_results_cut": ("agent_loop.results_intact", "tool_result_lost"),
    "tool_results_by_position": ("agent_loop.results_out_of_order", "tool_result_lost"),
    "history_reasoning_dropped": ("prompt_tokens.history.reasoning", "reasoning_dropped"),
    "history_reasoning_content_dropped": ("prompt_tokens.history.reasoning", "reasoning_dropped"),
    "system_message_dropped": ("fidelity.history", "message_dropped"),
    "older_turns_dropped": ("fidelity.history", "message_dropped"),
    "later_system_message_dropped": ("prompt_tokens.later_system_message", "message_dropped"),
    "history_arguments_dropped": ("prompt_tokens.history.tool_turn", "message_dropped"),
    "text_beside_call_dropped": ("prompt_tokens.history.tool_turn", "message_dropped"),
    "prompt_truncated": ("long_context.recall_and_cache", "context_truncated"),
    "prompt_middle_removed": ("long_context.recall_and_cache", "context_truncated"),
    "corrupt_prefix_cache": ("long_context.recall_and_cache", "cache_corrupt"),
    "prefix_cache_off": ("long_context.cache_hit", "cache_missed"),
    "schema_constraints_hidden": ("fidelity.schema_visible", "schema_hidden"),
    "schema_definitions_hidden": ("fidelity.schema_visible", "schema_hidden"),
    "description_parameter_hidden": ("fidelity.schema_visible", "schema_hidden"),
    "tool_descriptions_stripped": ("prompt_tokens.tools.descriptions", "schema_hidden"),
    "only_first_tool": ("agent_loop.many_tools.24", "schema_hidden"),
    "tool_list_cut": ("agent_loop.many_tools.24", "schema_hidden"),
    "dynamic_tools_dropped": ("k3_features.dynamic_tools.later", "schema_hidden"),
    "images_dropped": ("vision.back_to_back", "image_dropped"),
    "back_to_back_image_dropped": ("vision.back_to_back", "image_dropped"),
    "images_as_text": ("vision.back_to_back", "image_dropped"),
    "only_first_image": ("vision.back_to_back", "image_dropped"),
    "images_reordered": ("vision.back_to_back", "image_dropped"),
    "tool_result_image_as_text": ("prompt_tokens.image.in_tool_result", "image_dropped"),
    "tool_choice_ignored": ("k3_features.tool_choice.required", "tool_choice_ignored"),
    "tool_choice_required_ignored": ("k3_features.tool_choice.required", "tool_choice_ignored"),
    "tool_choice_none_ignored": ("k3_features.tool_choice.none", "tool_choice_ignored"),
    "parallel_flag_ignored": ("agent_loop.parallel_flag", "parallel_flag_ignored"),
    "format_blocks_tools": ("agent_loop.format_with_tools", "format_blocks_tools"),
    "response_format_dropped": ("k3_features.response_format.json_schema", "format_ignored"),
    "json_schema_not_enforced": ("k3_features.response_format.json_schema", "format_ignored"),
    "json_fenced": ("k3_features.response_format.json_schema", "format_ignored"),
    "thinking_switch_ignored": ("k3_features.thinking_off.text", "thinking_ignored"),
    "effort_ignored": ("prompt_tokens.effort.levels", "thinking_ignored"),
    "effort_forced_low": ("prompt_tokens.effort.levels", "thinking_ignored"),
    "thinking_forced_off": ("k3_features.thinking.max", "reasoning_missing"),
    "reasoning_stripped": ("k3_features.thinking.max", "reasoning_missing"),
    "max_tokens_ignored": ("fidelity.cap.max_tokens", "token_cap_ignored"),
    "max_completion_tokens_ignored": ("fidelity.cap.max_completion_tokens", "token_cap_ignored"),
    "hidden_output_cap": ("fidelity.long_argument", "cut_below_cap"),
    "stop_ignored": ("fidelity.stop", "stop_mishandled"),
    "stop_cuts_reasoning": ("fidelity.stop", "stop_mishandled"),
    "stop_text_leaks": ("fidelity.stop", "stop_mishandled"),
    "stream_ignored": ("fidelity.echo", "stream_flag_ignored"),
    "foreign_ids_empty_turn": ("agent_loop.foreign_call_ids", "foreign_call_ids"),
    "undeclared_tool_called": ("agent_loop.withdrawn_tool", "undeclared_tool"),
    "call_name_mangled": ("agent_loop.parallel_calls", "undeclared_tool"),
    "calls_not_triggered": ("tool_trigger.due.weather", "missing_call"),
    "parallel_calls_dropped": ("agent_loop.parallel_calls", "missing_call"),
    "tool_choice_forced": ("tool_trigger.not_due.arithmetic", "unexpected_call"),
    "calls_duplicated": ("agent_loop.parallel_calls", "unexpected_call"),
    "parallel_calls_reordered": ("agent_loop.parallel_calls", "wrong_tool"),
    "endless_whitespace": ("k3_features.response_format.json_schema", "endless_whitespace"),
    "greedy_sampling": ("fidelity.sampling", "sampling_collapsed"),
    "response_cache": ("fidelity.sampling", "sampling_collapsed"),
    "degenerate_output": ("fidelity.echo", "degenerate_output"),
    "looping_output": ("fidelity.echo", "degenerate_output"),
    "garbled_output": ("fidelity.echo", "degenerate_output"),
    "crossed_replies": ("fidelity.echo", "wrong_answer"),
    "content_unicode_mangled": ("fidelity.echo", "wrong_answer"),
    "content_whitespace_collapsed": ("fidelity.echo", "wrong_answer"),
    "content_html_escaped": ("fidelity.echo", "wrong_answer"),
    "content_delta_dropped": ("fidelity.echo", "wrong_answer"),
    "content_delta_duplicated": ("fidelity.echo", "wrong_answer"),
    "empty_tool_calls": ("agent_loop.parallel_calls", "empty_tool_calls"),
    "empty_tool_calls_streamed": ("agent_loop.parallel_calls", "empty_tool_calls"),
    "call_vanishes_streamed": ("agent_loop.parallel_calls", "empty_tool_calls"),
    "no_argument_call_lost": ("agent_loop.no_arguments", "empty_tool_calls"),
    "k2_markup_in_content": ("agent_loop.parallel_calls", "call_in_content"),
    "k3_markup_in_content": ("agent_loop.parallel_calls", "call_in_content"),
    "markup_in_content_streamed": ("agent_loop.parallel_calls", "call_in_content"),
    "tool_parser_off": ("agent_loop.parallel_calls", "call_in_content"),
    "hyphenated_name_unparsed": ("agent_loop.no_arguments", "call_in_content"),
    "markup_under_none": ("k3_features.tool_choice.none", "call_in_content"),
    "call_trapped_in_reasoning": ("agent_loop.parallel_calls", "call_in_reasoning"),
    "end_marker_in_content": ("fidelity.echo", "leaked_control_token"),
    "duplicate_call_ids": ("agent_loop.parallel_calls", "bad_call_id"),
    "missing_call_ids": ("agent_loop.parallel_calls", "bad_call_id"),
    "calls_share_index": ("agent_loop.parallel_calls", "call_index_reused"),
    "call_ends_with_stop": ("agent_loop.parallel_calls", "wrong_finish_reason"),
    "stream_cut": ("agent_loop.parallel_calls", "no_finish_reason"),
    "no_finish_reason": ("agent_loop.parallel_calls", "no_finish_reason"),
    "cut_call_reported_complete": ("fidelity.call_cut_by_cap", "truncation_hidden"),
    "cut_call_reported_complete_streamed": ("fidelity.call_cut_by_cap", "truncation_hidden"),
    "length_reported_as_stop": ("fidelity.cap", "truncation_hidden"),
    "streamed_arguments_cut": ("agent_loop.parallel_calls", "arguments_truncated"),
    "parallel_arguments_cut": ("agent_loop.parallel_calls", "arguments_truncated"),
    "unicode_arguments_cut": ("agent_loop.parallel_calls", "arguments_truncated"),
    "long_arguments_cut": ("fidelity.long_argument", "arguments_truncated"),
    "arguments_cumulative": ("agent_loop.parallel_calls", "arguments_repeated"),
    "arguments_sent_twice": ("agent_loop.parallel_calls", "arguments_repeated"),
    "arguments_as_object": ("agent_loop.parallel_calls", "arguments_not_string"),
    "nested_values_stringified": ("fidelity.argument_types", "wrong_argument_type"),
    "digit_strings_as_numbers": ("fidelity.argument_types", "wrong_argument_type"),
    "numbers_as_strings": ("fidelity.argument_types", "wrong_argument_type"),
    "required_argument_dropped": ("fidelity.argument_types", "schema_violation"),
    "argument_unicode_mangled": ("fidelity.argument_strings", "wrong_arguments"),
    "argument_whitespace_trimmed": ("fidelity.argument_strings", "wrong_arguments"),
    "argument_html_escaped": ("fidelity.argument_strings", "wrong_arguments"),
    "argument_double_escaped": ("fidelity.argument_strings", "wrong_arguments"),
    "big_integers_rounded": ("fidelity.argument_types", "wrong_arguments"),
    "floats_rounded": ("fidelity.argument_types", "wrong_arguments"),
    "argument_keys_lowercased": ("fidelity.argument_types", "wrong_arguments"),
    "null_arguments_dropped": ("fidelity.argument_types", "wrong_arguments"),
    "false_arguments_dropped": ("fidelity.argument_types", "wrong_arguments"),
    "empty_arguments_dropped": ("fidelity.argument_types", "wrong_arguments"),
    "answer_in_reasoning": ("fidelity.echo", "answer_in_reasoning"),
    "answer_in_reasoning_with_format": ("k3_features.response_format.json_schema", "answer_in_reasoning"),
    "reasoning_in_content": ("k3_features.thinking.max", "reasoning_in_content"),
    "reasoning_in_content_untagged": ("k3_features.thinking.max", "reasoning_in_content"),
    "reasoning_in_content_with_stop": ("k3_features.thinking.with_stop", "reasoning_in_content"),
    "reasoning_copied_to_content": ("k3_features.thinking.max", "reasoning_in_content"),
    "completion_tokens_zero": ("fidelity.echo", "usage_inconsistent"),
    "usage_total_wrong": ("fidelity.echo", "usage_inconsistent"),
    "completion_tokens_inflated": ("fidelity.cap", "usage_inconsistent"),
    "usage_missing": ("fidelity.echo", "usage_missing"),
    "usage_missing_streamed": ("fidelity.echo", "usage_missing"),
    "user_after_result_rejected": ("prompt_tokens.history.result_verbatim", "request_rejected"),
    "tool_results_html_escaped": ("prompt_tokens.history.result_verbatim", "tool_result_lost"),
    "tool_result_whitespace_collapsed": ("prompt_tokens.history.result_verbatim", "tool_result_lost"),
    "schema_minimum_hidden": ("fidelity.schema_visible", "schema_hidden"),
    "call_copied_to_content": ("agent_loop.parallel_calls", "call_in_content"),
    "call_name_cut": ("agent_loop.no_arguments", "undeclared_tool"),
    "integers_as_decimals": ("fidelity.argument_types", "wrong_argument_type"),
    "addresses_redacted": ("fidelity.argument_strings", "wrong_arguments"),
    "reasoning_copied_beside_call": ("agent_loop.parallel_calls", "reasoning_in_content"),
    "reasoning_stripped_beside_call": ("agent_loop.reasoning_beside_call", "reasoning_missing"),
    "index_per_delta": ("agent_loop.parallel_calls", "malformed_reply"),
    "finish_after_each_call": ("agent_loop.parallel_calls", "wrong_finish_reason"),
}
NEEDS_OPT_IN = {"thinking_switch_ignored", "prefix_cache_off", "parallel_flag_ignored", "stop_cuts_reasoning"}
OUTAGES = {
    "http_401": "bad_key",
    "http_402": "no_balance",
    "http_429": "overloaded",
    "http_500": "server_error",
    "http_503": "server_error",
    "html_error_page": "server_error",
    "error_inside_200": "error_in_reply",
    "finish_reason_error": "error_in_reply",
    "broken_json": "unreadable_reply",
    "connection_reset": "connection_failed",
}


def test_no_fault_is_left_out():
    # Only a fingerprint can see requantised weights. The others have their own tests below.
    others = {"stall", "prompt_tokens_off_by_one", "tool_descriptions_cut", "requantised"}
    assert FAULTS.keys() == {*CAUGHT, *OUTAGES, *others}


@pytest.mark.parametrize("fault", CAUGHT)
async def test_a_fault_is_caught_and_named(fault):
    pattern, reason = CAUGHT[fault]
    results = await probe(pattern, faults=[fault], promises=OPT_IN if fault in NEEDS_OPT_IN else {})
    failed = [each for each in results if each.verdict is Verdict.FAIL and each.probe.lane in FREQUENT_LANES]
    assert {each.reason for each in failed} == {reason}, not_passed(results)


@pytest.mark.parametrize("fault", OUTAGES)
async def test_an_outage_is_inconclusive(fault):
    for pattern in ("agent_loop.parallel_calls", "params.rejects_top_p"):
        results = await probe(pattern, faults=[fault])
        assert {(each.verdict, each.reason) for each in results} == {(Verdict.INCONCLUSIVE, OUTAGES[fault])}


async def test_a_stall_is_inconclusive():
    [result] = await probe("fidelity.echo.stream", faults=["stall"], timeout=0.3)
    assert result.verdict is Verdict.INCONCLUSIVE
    assert result.reason in ("stalled", "timeout")  # A busy machine may not get as far as the headers.


async def test_a_shift_within_the_tolerance_shows_in_the_counts_that_a_baseline_holds():
    before = await probe("prompt_tokens", seed=1)
    after = await probe("prompt_tokens", seed=2, faults=["prompt_tokens_off_by_one"])
    assert all(each.counts for each in before)
    assert [each.counts for each in after] == [tuple(count + 1 for count in each.counts) for each in before]


async def test_a_cut_description_is_caught():
    [result] = await probe("prompt_tokens.tools.long_description", faults=["tool_descriptions_cut"])
    assert result.reason == "schema_hidden"


async def test_dropped_reasoning_is_caught_under_the_other_field_name_too():
    [result] = await probe(
        "prompt_tokens.history.reasoning", faults=["history_reasoning_dropped"], dialects=["reasoning_field"]
    )
    assert result.reason == "reasoning_dropped"


async def test_a_stop_sequence_may_end_the_reasoning_unless_that_is_promised():
    assert not_passed(await probe("fidelity.stop", faults=["stop_cuts_reasoning"])) == {}


async def test_hidden_const_and_pattern_are_caught_where_they_are_promised():
    pattern, faults = "fidelity.schema_visible.const_and_pattern", ["schema_constraints_hidden"]
    [result] = await probe(pattern, faults=faults, promises=OPT_IN)
    assert result.reason == "schema_hidden"


async def test_a_call_left_unparsed_because_the_cap_cut_it_is_no_leak():
    assert not_passed(await probe("fidelity.call_cut_by_cap", faults=["k3_markup_in_content"])) == {}
