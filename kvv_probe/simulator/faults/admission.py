"""Faults at the door: requests refused that should be served, and the reverse."""

from dataclasses import replace
from itertools import pairwise

from ..quirk import Quirk, Refusal, setting

_BAD_GATEWAY = "<html><head><title>502 Bad Gateway</title></head><body><h1>Bad Gateway</h1></body></html>"
_SERVER_ERROR = Refusal.error(500, "server_error", "Internal server error")


def _invalid(message: str) -> Refusal:
    return Refusal.error(400, "invalid_request_error", message)


def _unenforced(name: str) -> Quirk:
    return Quirk(
        f"Any {name} is accepted, though the model fixes it",
        request=lambda r: replace(r, sampling={k: v for k, v in r.sampling.items() if k != name}),
    )


FAULTS: dict[str, Quirk] = {
    "http_401": Quirk(
        "The key is refused", refusal=Refusal.error(401, "invalid_authentication_error", "Invalid key")
    ),
    "http_402": Quirk("Credit has run out", refusal=Refusal.error(402, "payment_required", "Out of credit")),
    "http_429": Quirk(
        "The engine is overloaded, and says when to retry",
        refusal=Refusal.error(429, "engine_overloaded_error", "Try again later", {"Retry-After": "1"}),
    ),
    "http_500": Quirk("Requests get a 500", refusal=_SERVER_ERROR),
    "http_503": Quirk("Requests get a 503", refusal=Refusal.error(503, "server_unavailable", "Unavailable")),
    "html_error_page": Quirk("A proxy answers 502 in HTML", refusal=Refusal(502, _BAD_GATEWAY, "text/html")),
    "tools_get_500": Quirk(
        "Requests with tools get a 500; chat works", when=lambda r: bool(r.offered), refusal=_SERVER_ERROR
    ),
    "own_message_rejected": Quirk(
        "A replayed tool-call turn is refused for its empty content",
        when=lambda r: any(turn.calls and not turn.text for turn in r.turns),
        refusal=_invalid("text content is empty"),
    ),
    "user_after_result_rejected": Quirk(
        "A user message straight after a tool result is refused",
        when=lambda r: ("tool", "user") in pairwise(turn.role for turn in r.turns),
        refusal=_invalid("Unexpected role 'user' after role 'tool'"),
    ),
    "fixed_value_rejected": Quirk(
        "The documented sampling values are refused too",
        when=lambda r: bool(r.sampling.keys() & {"temperature", "top_p"}),
        refusal=_invalid("invalid sampling: only temperature 1.0 and top_p 0.95 are allowed for this model"),
    ),
    "params_not_enforced": Quirk("No fixed sampling value is enforced", request=setting(sampling={})),
    "temperature_not_enforced": _unenforced("temperature"),
    "top_p_not_enforced": _unenforced("top_p"),
}
