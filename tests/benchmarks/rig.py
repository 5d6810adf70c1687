"""Small data sets in the published layouts, and a loopback server that plays endpoint, judge or hub."""

import gzip
import io
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow
from PIL import Image
from pyarrow import parquet

from kvv_probe.benchmarks.dataset import _read_index
from kvv_probe.benchmarks.table import BENCHMARKS
from kvv_probe.benchmarks.unpack import unpack

CHAT = [
    {"role": "user", "content": "My cat is called Tom."},
    {"role": "assistant", "content": "A fine name."},
]


def image(mode="RGBA"):
    buffer = io.BytesIO()
    Image.new(mode, (8, 8)).save(buffer, format="PNG")
    return {"bytes": buffer.getvalue(), "path": None}


def write_parquet(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(pyarrow.Table.from_pylist(rows), path)


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    written = "".join(json.dumps(row) + "\n" for row in rows).encode()
    path.write_bytes(gzip.compress(written) if path.suffix == ".gz" else written)


def write_aime(folder, count=6):
    """The answer to each problem is the number in it."""
    write_lines(
        folder / "test.jsonl", [{"id": n, "problem": f"Find {n} .", "answer": n} for n in range(count)]
    )
    return folder


def solve(request):
    return f"So \\boxed{{{prompt(request).split()[1]}}}."


def write_kvv_beam(folder, chat=CHAT):
    write_lines(folder / "beam_1m_chats.jsonl.gz", [{"chat_id": "1", "messages": chat}])
    question = {"question_type": "information_extraction", "question_index": 0, "question": "My cat?"}
    write_lines(folder / "beam_1m_questions.jsonl", [{"chat_id": "1", "rubric": ["Tom", "A cat"]} | question])
    return folder


def unpacked(name, folder):
    unpack(BENCHMARKS[name].source, folder, folder / "cache")
    return _read_index(folder / "cache")


def write_pier_job(folder, rewards, **job):
    """A reward of None is a trial that errored."""
    for number, reward in enumerate(rewards):
        trial = {
            "task_name": f"task-{number}",
            "verifier_result": None if reward is None else {"rewards": {"reward": reward}},
            "exception_info": {"exception_type": "AgentTimeoutError"} if reward is None else None,
        }
        write_lines(folder / f"task-{number}__x" / "result.json", [trial])
    stats = {"evals": {"kimi-code__kimi-k3__tasks": {"n_trials": len(rewards)}}}
    usual = {"n_total_trials": len(rewards), "finished_at": "2026-10-01T12:00:00Z", "stats": stats}
    write_lines(folder / "result.json", [usual | job])
    return folder


def swebench_report(resolved, total, **fields):
    counts = {"total": total, "submitted": total, "resolved": resolved, "unresolved": total - resolved}
    return json.dumps({f"{kind}_instances": count for kind, count in (counts | fields).items()})


def prompt(request):
    content = request["messages"][-1]["content"]
    return content if isinstance(content, str) else content[-1]["text"]


@contextmanager
def serving(respond):
    """`respond(path, body)` gives a status, a body and headers."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            status, body, headers = respond(
                self.path, self.rfile.read(int(self.headers["Content-Length"] or 0))
            )
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

        do_GET = do_HEAD = do_POST = answer  # noqa: N815 - The base class chose these names.

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Provider:
    """`reply(request)` gives the content, the content and a finish reason, or an error's status."""

    def __init__(self, reply):
        self.reply, self.requests = reply, []

    def __call__(self, path, body):
        self.requests.append(request := json.loads(body))
        if isinstance(given := self.reply(request), int):
            return given, b'{"error": {"message": "no"}}', {"Retry-After": "0.01"}
        content, finish = given if isinstance(given, tuple) else (given, "stop")
        choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": finish}
        return 200, json.dumps({"choices": [choice]}).encode(), {"Content-Type": "application/json"}
