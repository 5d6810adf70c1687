"""Peak memory with data sets of the published sizes: python -m tests.perf.benchmark_memory"""

import io
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow
from PIL import Image
from pyarrow import parquet

from tests.benchmarks.rig import write_lines

# In a fresh interpreter. VmHWM, unlike getrusage, leaves out the memory of the process that started it.
DRAW = """
import asyncio, re, resource, sys
from pathlib import Path
from kvv_probe.benchmarks.dataset import open_dataset

def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) // 1024

name, folder, before = sys.argv[1], Path(sys.argv[2]), peak()
dataset = asyncio.run(open_dataset(name, folder, folder))
for position in range(20):
    dataset.draw(position)
unpacking = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
print(f"{name}: {len(dataset.entries)} items; unpacking {unpacking} MB; drawing adds {peak() - before} MB")
"""


def write_mmmu_pro(folder):
    """1,730 images of noise, 670 MB in all."""

    def row(number):
        buffer = io.BytesIO()
        Image.frombytes("RGB", (360, 360), random.randbytes(360 * 360 * 3)).save(buffer, format="BMP")
        fields = {"question": "Which?", "options": "['a', 'b']", "answer": "A", "subject": str(number % 30)}
        return {"id": str(number), "image_1": {"bytes": buffer.getvalue()}, **fields}

    with parquet.ParquetWriter(folder / "test-0.parquet", pyarrow.Table.from_pylist([row(0)]).schema) as file:
        for start in range(0, 1730, 100):
            file.write_table(
                pyarrow.Table.from_pylist([row(n) for n in range(start, min(start + 100, 1730))])
            )


def write_beam(folder):
    """35 chats of 4 MB."""
    messages = [{"role": role, "content": "word " * 400} for role in ["user", "assistant"] * 1000]
    write_lines(folder / "beam_1m_chats.jsonl.gz", [{"chat_id": n, "messages": messages} for n in range(35)])
    fields = {"question_type": "summarization", "question": "What?", "rubric": ["Words"]}
    questions = [{"chat_id": n % 35, "question_index": n, **fields} for n in range(700)]
    write_lines(folder / "beam_1m_questions.jsonl", questions)


if __name__ == "__main__":
    for name, write in {"mmmu_pro": write_mmmu_pro, "beam": write_beam}.items():
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder))
            subprocess.run([sys.executable, "-c", DRAW, name, folder], check=True)
