"""The probable cause of an incident: the first rule in a table that fits the evidence."""

from collections.abc import Callable, Sequence
from enum import StrEnum, auto
from sqlite3 import Connection
from typing import NamedTuple

from kvv_probe.alerts.clues import Clues, gather_clues
from kvv_probe.drift.incident import Incident, Kind
from kvv_probe.drift.monitor import Monitor
from kvv_probe.store import outbox
from kvv_probe.vocabulary import Reason, Signal

WITH_TOOLS = {Signal.TOOL_CALL_ACCURACY, Signal.EMPTY_TOOL_CALLS, Signal.TOOL_TRIGGER, Signal.PROMPT_TOKENS}


class CauseName(StrEnum):
    """Each is a metric's label value, and a section of the runbook."""

    OUR_SIDE = auto()
    OUR_KEY = auto()
    OUR_BALANCE = auto()
    RATE_LIMIT = auto()
    MODEL_GONE = auto()
    OUTAGE = auto()
    ROUTING = auto()
    TOOL_PARSER = auto()
    REASONING_PARSER = auto()
    THINKING_DROPPED = auto()
    CONTEXT_CUT = auto()
    VISION_PATH = auto()
    PREFIX_CACHE = auto()
    MIXED_BACKENDS = auto()
    CHAT_TEMPLATE = auto()
    STREAMING = auto()
    CONSTRAINED_DECODING = auto()
    REQUEST_HANDLING = auto()
    WEIGHTS = auto()
    DEPLOYMENT_CHANGED = auto()
    UNKNOWN = auto()


class Cause(NamedTuple):
    name: CauseName
    text: str


NO_RULE_FITS = Cause(CauseName.UNKNOWN, "No known cause fits the evidence")


class Rule(NamedTuple):
    name: CauseName
    text: str
    fits: Callable[[Clues], bool]


def _showing(reasons: str) -> Callable[[Clues], bool]:
    listed = [Reason(reason) for reason in reasons.split()]
    return lambda clues: clues.show(*listed)


# Reasons that point at one part come before those that many faults give.
RULES = (
    Rule(
        CauseName.OUR_SIDE,
        "Probably our side (network, proxy, config or probes): every endpoint began to fail at once",
        lambda clues: clues.everywhere,
    ),
    Rule(CauseName.OUR_BALANCE, "Probably our balance or quota is spent", _showing("no_balance")),
    Rule(CauseName.OUR_KEY, "Probably our key was revoked or has expired", _showing("bad_key")),
    Rule(CauseName.RATE_LIMIT, "Probably a rate limit, or an overloaded provider", _showing("rate_limited")),
    Rule(CauseName.MODEL_GONE, "Probably the model was withdrawn or renamed", _showing("not_found")),
    Rule(
        CauseName.OUTAGE,
        "Probably an outage at the provider, or on the way to it",
        lambda clues: clues.kind is Kind.UNAVAILABLE,
    ),
    Rule(
        CauseName.ROUTING,
        "Probably the gateway no longer keeps to the pinned provider",
        _showing("wrong_provider"),
    ),
    Rule(
        CauseName.TOOL_PARSER,
        "Probably the tool parser is off or wrong: calls arrive as text",
        _showing("call_in_content"),
    ),
    Rule(
        CauseName.TOOL_PARSER,
        "Probably the tool parser is off or crashing: tool requests get 500 while plain chat works",
        lambda clues: clues.show(Reason.PERSISTENT_SERVER_ERROR) and bool(clues.signals & WITH_TOOLS),
    ),
    Rule(
        CauseName.REASONING_PARSER,
        "Probably the reasoning parser is off or wrong: reasoning and answer are not told apart",
        _showing("reasoning_in_content answer_in_reasoning call_in_reasoning"),
    ),
    Rule(
        CauseName.THINKING_DROPPED,
        "Probably a gateway drops the thinking settings, or the reasoning itself",
        _showing("thinking_ignored reasoning_missing reasoning_dropped"),
    ),
    Rule(CauseName.CONTEXT_CUT, "Probably the context window was cut", _showing("context_truncated")),
    Rule(CauseName.VISION_PATH, "Probably images no longer reach the model", _showing("image_dropped")),
    Rule(
        CauseName.PREFIX_CACHE,
        "Probably the prefix cache is off or corrupt",
        _showing("cache_corrupt cache_missed"),
    ),
    Rule(
        CauseName.MIXED_BACKENDS,
        "Probably mixed backends, some with another chat template: one prompt has two token counts",
        lambda clues: clues.counts_mixed,
    ),
    Rule(
        CauseName.CHAT_TEMPLATE,
        "Probably the chat template changed, or what a gateway passes to it: token counts moved",
        lambda clues: clues.counts_moved,
    ),
    Rule(
        CauseName.CHAT_TEMPLATE,
        "Probably the chat template changed: part of the request does not reach the model",
        _showing("message_dropped tool_result_lost schema_hidden foreign_call_ids"),
    ),
    Rule(
        CauseName.STREAMING,
        "Probably the streaming path of the parser or gateway: unstreamed replies are fine",
        lambda clues: clues.streamed_only or clues.show(Reason.CALL_INDEX_REUSED, Reason.ARGUMENTS_REPEATED),
    ),
    Rule(
        CauseName.TOOL_PARSER,
        "Probably the tool parser swallows calls, or else the chat template leaves the tools out",
        _showing("empty_tool_calls"),
    ),
    Rule(
        CauseName.TOOL_PARSER,
        "Probably the tool parser is wrong: calls arrive damaged",
        _showing(
            "arguments_not_string arguments_not_json arguments_truncated wrong_argument_type bad_call_id"
        ),
    ),
    Rule(
        CauseName.CONSTRAINED_DECODING,
        "Probably constrained decoding is off or broken",
        _showing(
            "schema_violation format_ignored tool_choice_ignored format_blocks_tools undeclared_tool"
            " endless_whitespace"
        ),
    ),
    Rule(
        CauseName.REQUEST_HANDLING,
        "Probably a gateway or API layer now treats request fields differently",
        _showing(
            "not_rejected request_rejected replay_rejected token_cap_ignored cut_below_cap stop_mishandled"
            " stream_flag_ignored parallel_flag_ignored sampling_collapsed"
        ),
    ),
    Rule(
        CauseName.WEIGHTS,
        "Probably the weights, their quantisation or the kernels changed",
        lambda clues: clues.fingerprint_moved or clues.show(Reason.DEGENERATE_OUTPUT),
    ),
    Rule(CauseName.DEPLOYMENT_CHANGED, "Probably a new deployment", lambda clues: bool(clues.change)),
)


def probable_cause(
    incident: Incident, monitor: Monitor | None = None, fleet: Sequence[Monitor] = ()
) -> Cause:
    """The incident alone will do. Its monitor and the fleet add what else was going on."""
    if not incident.symptoms:
        return NO_RULE_FITS
    clues = gather_clues(incident, monitor, fleet)
    for name, text, fits in RULES:
        if fits(clues):
            return Cause(name, f"{text}; {clues.change}" if clues.change else text)
    return NO_RULE_FITS


def stored_cause(db: Connection, incident: Incident) -> Cause:
    """The cause that the page gave."""
    found = outbox.cause(db, incident.id)
    return Cause(CauseName(found[0]), found[1]) if found else probable_cause(incident)
