"""Peak memory of `kvv-probe replay` on a 200 MB file, sent to a candidate and a reference on loopback.

python -m tests.perf.replay_memory [KILOBYTES_PER_REQUEST ...]
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

from tests.replay.rig import call, chat, hosting

FILE_BYTES = 200 * 2**20
# ru_maxrss would include the memory of this process, from which the command is forked.
REPORTING_PEAK = """
import atexit, re
from pathlib import Path
from kvv_probe.cli import main
status = Path("/proc/self/status")
atexit.register(lambda: Path("peak").write_text(re.search(r"VmHWM:\\s*(\\d+)", status.read_text())[1]))
main()
"""


def write_traffic(path, kilobytes):
    # One emoji makes Python hold the whole string at four bytes a character.
    count, text = 0, "🙂" + "Be kind. " * (kilobytes * 1024 // 9)
    with path.open("w") as file:
        while file.tell() < FILE_BYTES:
            count += 1
            request = chat(count)
            request["messages"].insert(0, {"role": "system", "content": text})
            print(json.dumps(request), file=file)
    return count


def measure(folder, *options):
    started = time.monotonic()
    command = [sys.executable, "-c", REPORTING_PEAK, "replay", "traffic.jsonl", "-c", "config.yaml", *options]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return f"{int((folder / 'peak').read_text()) / 1024:.0f} MB in {time.monotonic() - started:.0f} s"


for kilobytes in map(int, sys.argv[1:] or (10, 50, 8000)):
    with tempfile.TemporaryDirectory() as name, hosting(lambda number: call()) as host:
        host.requests, folder = deque(maxlen=0), Path(name)
        endpoints = [{"name": each, "base_url": host.url, "model": "kimi-k3"} for each in ("maker", "host")]
        (folder / "config.yaml").write_text(json.dumps({"endpoints": endpoints, "reference": "maker"}))
        count = write_traffic(folder / "traffic.jsonl", kilobytes)
        fresh = measure(folder)
        resumed = measure(
            folder, "--endpoint", "host", "--reference-results", "kvv-replay/maker/results.jsonl"
        )
        print(f"{count:,} requests of {kilobytes:,} KB: {fresh}; resumed, against saved results: {resumed}")
