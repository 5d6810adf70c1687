"""An endpoint without a socket, and one-probe packs to put to it."""

from dataclasses import replace

import yaml

from kvv_probe.wire.errors import reason_for
from kvv_probe.wire.exchange import Exchange
from kvv_probe.wire.protocols.chat import encode
from kvv_probe.wire.reply import Reply, Usage
from tests.support.probing import make_target

SAY_HI = {"prompt": "Say hi.", "expect": {"text": "hi"}}
INVALID = {"prompt": "Say hi.", "request": {"temperature": 9}, "expect": {"rejected": True}}


def says(content, **fields):
    return Reply(**{"content": content, "finish_reason": "stop", "usage": Usage(20, 5, 25)} | fields)


class Scripted:
    """Gives its outcomes in turn, and the last for ever. Each is a reply, or a status."""

    def __init__(self, *outcomes, retry_after=None):
        self.outcomes, self.retry_after, self.requests = list(outcomes), retry_after, []

    async def __call__(self, request):
        self.requests.append(encode(request))
        outcome = self.outcomes.pop(0) if len(self.outcomes) > 1 else self.outcomes[0]
        if isinstance(outcome, Reply):
            return Exchange(request, 200, replace(outcome, streamed=request.stream))
        return Exchange(request, outcome, trouble=reason_for(outcome, ""), retry_after=self.retry_after)


def write_pack(folder, *probes):
    pack = {
        "suite": "mine",
        "defaults": {"modes": "unstreamed"},
        "probes": [{"id": f"p{number}"} | probe for number, probe in enumerate(probes)],
    }
    (folder / "mine.yaml").write_text(yaml.safe_dump(pack))
    return folder / "mine.yaml"


def target_with(folder, *probes, **fields):
    return make_target(packs=[write_pack(folder, *probes)], suites=["mine"], **fields)
