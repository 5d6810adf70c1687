"""Puts the generated OCR items to a real vision model: python -m tests.perf.ocr_vision [ITEMS]"""

import asyncio
import sys
import tempfile
import time

from kvv_probe.benchmarks.evaluator import Evaluator
from kvv_probe.benchmarks.generated import rendered_text
from kvv_probe.benchmarks.score import Marked, Score
from kvv_probe.config.benchmarks import BenchmarkName
from kvv_probe.runner.retry import retrying
from kvv_probe.wire.client import Client, open_session
from tests.real.components import LlamaServer
from tests.support.probing import make_target


async def measure(base_url, items):
    target = make_target(
        base_url, model="smol", think_mode="none", timeout=600, benchmarks={"max_tokens": 64}
    )
    marked = []
    async with open_session() as session:
        send = retrying(Client(session, target.endpoint).chat, retries=3)
        evaluator = Evaluator(BenchmarkName.GENERATED_OCR, target, send)
        for item in map(rendered_text, range(items)):
            started = time.monotonic()
            answer = await evaluator.ask(item, [])
            marked.append(Marked(item.id, mark := await evaluator.mark(item, answer), time.time()))
            seconds = time.monotonic() - started
            print(
                f"{mark.points:g} {item.answers[0]!r} read as {answer.text!r} in {seconds:.0f} s", flush=True
            )
    print(Score.of(marked))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, LlamaServer(folder) as server:
        server.start(model="vision")
        asyncio.run(measure(server.base_url, int(sys.argv[1]) if sys.argv[1:] else 8))
