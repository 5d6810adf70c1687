"""Find the codes that a prompt has planted."""

import re

from ..chat import Request
from ..tokens import compact

UNKNOWN = "unknown"
RETURNED = re.compile(
    r"the code(?P<all>s)? (?:that )?`?(?P<tool>[\w.-]+)`? returned(?: for \W?(?P<argument>[\w-]+))?", re.I
)
_CODE = r"[\"'`*]*(\w+(?:[-.]\w+)*)"
_CODE_IN_RESULT = re.compile(rf"code(?: is:?|\"?\s*[:=])\s*{_CODE}", re.I)


def recall(name: str, request: Request) -> str:
    """X from the last `The NAME code is X` that the model can see."""
    texts = [f"{tool.description}\n{compact(tool.parameters)}" for tool in request.offered.values()]
    for turn in request.turns:
        texts += [turn.reasoning if request.effort else "", turn.text]
        texts += [call.arguments for call in turn.calls]
    found: list[str] = re.findall(rf"\b{re.escape(name)} code is:? {_CODE}", "\n".join(texts), re.I)
    return found[-1] if found else UNKNOWN


def returned(phrase: re.Match[str], request: Request) -> str:
    """The code or codes meant by a match of `RETURNED`."""
    results = {turn.call_id: turn.text for turn in request.turns if turn.role == "tool"}
    answered = [call for call in request.past_calls if call.id in results]
    if phrase["tool"].lower() not in ("it", "they", "tool", "tools"):
        answered = [call for call in answered if call.name == phrase["tool"]]
    if phrase["argument"]:
        answered = [call for call in answered if phrase["argument"] in call.arguments] or answered
    codes = [_code_in(results[call.id]) for call in answered]
    return ", ".join(codes if phrase["all"] else codes[-1:]) or UNKNOWN


def _code_in(result: str) -> str:
    match = _CODE_IN_RESULT.search(result)
    return match[1] if match else result.strip()
