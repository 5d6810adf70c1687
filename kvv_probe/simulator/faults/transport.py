"""Faults in the frames and the connection: the reply was right until it was written down."""

import json
from contextlib import suppress
from itertools import pairwise

from ..chat import Json
from ..quirk import Quirk, WireEdit, framing, streamed
from ..wire import Wire

_UPSTREAM_ERROR = {"code": 502, "message": "The upstream provider failed"}


def _arguments_as_object(wire: Wire) -> None:
    for function in _gather_arguments(wire):
        with suppress(ValueError):
            function["arguments"] = json.loads(function["arguments"])


def _gather_arguments(wire: Wire) -> list[Json]:
    """Move each call's arguments into its first fragment, and return those functions."""
    functions: list[Json] = []
    for call in wire.calls():
        if "type" in call:
            functions.append(call["function"])
        else:
            functions[-1]["arguments"] += call["function"].pop("arguments", "")
    return functions


def _arguments_cumulative(wire: Wire) -> None:
    so_far = ""
    for call in wire.calls():
        so_far = ("" if "type" in call else so_far) + call["function"]["arguments"]
        call["function"]["arguments"] = so_far


def _arguments_repeated(wire: Wire) -> None:
    for index in {call["index"] for call in wire.calls()}:
        functions = [call["function"] for call in wire.calls() if call["index"] == index]
        whole = "".join(function.get("arguments", "") for function in functions)
        functions[-1]["arguments"] = functions[-1].get("arguments", "") + whole


def _shared_index(wire: Wire) -> None:
    for call in wire.calls():
        call["index"] = 0


def _index_per_delta(wire: Wire) -> None:
    for index, call in enumerate(wire.calls()):
        call["index"] = index


def _finish_after_each_call(wire: Wire) -> None:
    for choice, following in pairwise(wire.choices()):
        if any(call["index"] and "type" in call for call in following["delta"].get("tool_calls", ())):
            choice["finish_reason"] = "tool_calls"


def _no_call_ids(wire: Wire) -> None:
    for call in wire.calls():
        call.pop("id", None)


def _middle_delta(copies: int) -> WireEdit:
    def edit(wire: Wire) -> None:
        if deltas := [delta for delta in wire.messages() if delta.get("content")]:
            deltas[len(deltas) // 2]["content"] *= copies

    return edit


def _no_usage(wire: Wire) -> None:
    for holder in (*wire.documents, *wire.choices()):
        holder.pop("usage", None)


def _wrong_total(wire: Wire) -> None:
    for usage in wire.usages():
        usage["total_tokens"] = usage["prompt_tokens"]


def _cut_short(wire: Wire) -> None:
    del wire.documents[len(wire.documents) // 2 :]
    wire.done = False


def _error_frame(wire: Wire) -> None:
    _cut_short(wire)
    wire.documents.append({"choices": [], "error": _UPSTREAM_ERROR})


def _stall(wire: Wire) -> None:
    wire.documents, wire.done, wire.ending = [], False, "hang"


def _finish_replaced(reason: str | None) -> WireEdit:
    def edit(wire: Wire) -> None:
        for choice in wire.choices():
            if choice["finish_reason"]:
                choice["finish_reason"] = reason

    return edit


FAULTS: dict[str, Quirk] = {
    "arguments_as_object": Quirk("`arguments` is an object, not a string", wire=_arguments_as_object),
    "arguments_cumulative": Quirk(
        "Each delta restates the arguments so far", when=streamed, wire=_arguments_cumulative
    ),
    "arguments_sent_twice": Quirk(
        "A call's last delta repeats all its arguments", when=streamed, wire=_arguments_repeated
    ),
    "calls_share_index": Quirk("Streamed parallel calls all have index 0", when=streamed, wire=_shared_index),
    "index_per_delta": Quirk("Each delta of a call has a new index", when=streamed, wire=_index_per_delta),
    "finish_after_each_call": Quirk(
        "A finish reason follows each call, with more to come", when=streamed, wire=_finish_after_each_call
    ),
    "missing_call_ids": Quirk("Calls have no id", wire=_no_call_ids),
    "content_delta_dropped": Quirk("One content delta is lost", when=streamed, wire=_middle_delta(0)),
    "content_delta_duplicated": Quirk("One content delta comes twice", when=streamed, wire=_middle_delta(2)),
    "usage_missing": Quirk("No usage is reported", wire=_no_usage),
    "usage_missing_streamed": Quirk("Streams report no usage", when=streamed, wire=_no_usage),
    "usage_total_wrong": Quirk("total_tokens leaves out the completion", wire=_wrong_total),
    "error_inside_200": Quirk("An error object arrives under status 200", wire=_error_frame),
    "finish_reason_error": Quirk("The finish reason is `error`", wire=_finish_replaced("error")),
    "stream_cut": Quirk(
        "A stream ends cleanly halfway, with no finish reason", when=streamed, wire=_cut_short
    ),
    "no_finish_reason": Quirk(
        "A whole stream has no finish reason", when=streamed, wire=_finish_replaced(None)
    ),
    "stall": Quirk("Keep-alives come for ever, and no data", wire=_stall),
    "broken_json": Quirk("The body, or one frame, is half a JSON document", wire=framing(broken=True)),
    "connection_reset": Quirk("The connection drops in the middle of the body", wire=framing(ending="reset")),
}
