"""Rows and summaries in K2VV's format."""

import hashlib
import json
from dataclasses import asdict, dataclass
from datetime import datetime

from pydantic import TypeAdapter

from kvv_probe.config.endpoint import Endpoint
from kvv_probe.config.secrets import redact
from kvv_probe.replay.answer import ReplySummary
from kvv_probe.replay.comparison import ReplayStats
from kvv_probe.replay.traffic import TrafficEntry
from kvv_probe.vocabulary import Json, Reason
from kvv_probe.wire.exchange import Exchange
from kvv_probe.wire.protocols.chat import encode_message, next_turn
from kvv_probe.wire.reply import Reply


@dataclass
class _StoredReply:
    """A row's `kvv_probe.answer`: a released format, whose field names, order and types must not change.

    It is converted by field name, so a field renamed in ReplySummary raises TypeError until it is mapped.
    """

    finish_reason: str | None
    fault: Reason | None
    failure: Reason | None
    prompt_tokens: int | None
    completion_tokens: int | None
    started_at: float
    finished_at: float


_STORED_REPLY = TypeAdapter(_StoredReply)


def result_row(
    entry: TrafficEntry,
    request: Json,
    endpoint: Endpoint,
    exchange: Exchange,
    answer: ReplySummary,
    note: str,
) -> Json:
    request = request | {"model": endpoint.model}
    if exchange.reply and not answer.failure:
        response = _completion(exchange.reply)
    else:
        response = {"error_type": answer.failure, "error_message": note, "error": note}
    return {
        "data_index": entry.line,
        "request": request,
        "extra_body": redact(endpoint.extra_body),
        "response": redact(response),
        "status": "failed" if answer.failure else "success",
        "finish_reason": answer.finish_reason,
        "tool_calls_valid": answer.calls_valid,
        "last_run_at": _local_time(answer.finished_at),
        "duration_ms": round((answer.finished_at - answer.started_at) * 1000),
        "hash": _hash(request),
        "kvv_probe": {
            "digest": entry.digest,
            "answer": asdict(_StoredReply(**answer._asdict())),
            "note": note,
        },
    }


def read_row(row: Json) -> tuple[int, str, ReplySummary]:
    """The traffic line, the request's digest and the reply, from a row that `result_row` made."""
    ours = row["kvv_probe"]
    stored = _STORED_REPLY.validate_python(ours["answer"])
    return int(row["data_index"]), ours["digest"], ReplySummary(**asdict(stored))


def summary(model: str, seen: ReplayStats) -> Json:
    others = {name: count for name, count in seen.finishes.items() if name not in ("stop", "tool_calls")}
    return {
        "model": model,
        "success_count": seen.finishes.total(),
        "failure_count": seen.failures.total(),
        "finish_stop": seen.finishes["stop"],
        "finish_tool_calls": seen.finishes["tool_calls"],
        "finish_others": sum(others.values()),
        "finish_others_detail": others,
        "schema_validation_error_count": seen.validity[False],
        "successful_tool_call_count": seen.validity[True],
        "usage": {
            "prompt_tokens": seen.prompt_tokens,
            "completion_tokens": seen.completion_tokens,
            "total_tokens": seen.prompt_tokens + seen.completion_tokens,
        },
        "eval_started_at": _local_time(seen.started_at),
        "eval_finished_at": _local_time(seen.finished_at),
        "eval_duration_ms": round((seen.finished_at - seen.started_at) * 1000),
    }


def _completion(reply: Reply) -> Json:
    message = encode_message(next_turn(reply))
    message["content"] = message["content"] or ""  # Never null in the released format.
    for sent_back, call in zip(message.get("tool_calls", ()), reply.calls, strict=True):
        sent_back["function"]["arguments"] = call.arguments
    return {
        "id": reply.id,
        "object": "chat.completion",
        "model": reply.model,
        "choices": [{"index": 0, "message": message, "finish_reason": reply.finish_reason}],
        "usage": {
            "prompt_tokens": reply.usage.prompt,
            "completion_tokens": reply.usage.completion,
            "total_tokens": reply.usage.total,
        },
    }


def _hash(request: Json) -> str:
    digest = hashlib.md5(usedforsecurity=False)
    for piece in json.JSONEncoder(sort_keys=True, ensure_ascii=False).iterencode(request):
        digest.update(piece.encode())
    return digest.hexdigest()


def _local_time(at: float) -> str | None:
    return datetime.fromtimestamp(at).isoformat() if at else None  # noqa: DTZ006 - K2VV writes no zone.
