"""The simulator as a process of its own, which notes when each endpoint's requests arrive.

python -m tests.perf.footprint.provider PORT [FAULT=RATE ...]
"""

import sys
import time
from collections import defaultdict

from aiohttp import web

from kvv_probe.simulator import DIALECTS, Simulator, tokens
from kvv_probe.simulator.quirk import Quirk

ENDPOINT_HEADER = "X-Endpoint"
TOKENWISE_MODEL = "kimi-k3-tokenwise"


def one_token_a_frame(wire):
    """As real engines stream. The simulator packs several tokens into a frame."""
    frames = []
    for frame in wire.documents:
        choice = next(iter(frame["choices"]), {})
        pieces = tokens.split(choice.get("delta", {}).get("reasoning_content", ""))
        frames += [
            frame | {"choices": [choice | {"delta": {"reasoning_content": piece}}]} for piece in pieces
        ] or [frame]
    wire.documents = frames


def main(port, *faults):
    DIALECTS["tokenwise"] = Quirk(
        "Streams its reasoning a token at a time.",
        when=lambda request: request.model == TOKENWISE_MODEL,
        wire=one_token_a_frame,
    )
    arrivals = defaultdict(list)

    @web.middleware
    async def note_arrival(request, handler):
        if request.method == "POST":
            arrivals[request.headers.get(ENDPOINT_HEADER, "")].append(time.time())
        return await handler(request)

    async def hand_over_arrivals(_request):
        response = web.json_response(arrivals)
        arrivals.clear()
        return response

    rates = {name: float(rate) for name, rate in (fault.split("=") for fault in faults)}
    app = Simulator(rates, ["tokenwise"]).app()
    app.middlewares.append(note_arrival)
    app.router.add_get("/arrivals", hand_over_arrivals)
    web.run_app(app, host="127.0.0.1", port=int(port), access_log=None, print=None, backlog=2048)


if __name__ == "__main__":
    main(*sys.argv[1:])
