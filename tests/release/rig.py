"""A user's folder, with a host and receivers, on which either the release or today's program is run."""

import asyncio
import json
import os
import re
import shutil
import sqlite3
import subprocess
import time
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

import trustme
import yaml
from aiohttp import web
from click.testing import CliRunner

from kvv_probe.simulator import Simulator
from tests.support.daemons import AMPLE, COMMAND, DaemonProcess, simulating
from tests.support.processes import free_port, wait_until
from tests.support.sinks import ROUTING_KEY, PagerDutySink, Sink

INPUTS = Path(__file__).with_name("inputs")
WRITTEN = Path(__file__).with_name("0c3d765")
# The address is part of the stored state, so it is fixed. The host is reached as its proxy, on any port.
BASE_URL = "http://kimi.invalid/v1"
VARIABLES = {"ROUTING_KEY": ROUTING_KEY, "SECRET": "planted-5d1c9e", "SECRET_URL": "https://hook.invalid/x7"}
DAY = 86400
# Replayed traffic is not streamed, so it opens no second incident.
FAULT = {"empty_tool_calls_streamed": 1}
ITEMS, RUN_ITEMS, ANSWERED = 50, 8, 3
LONG_PROMPT_BYTES = 100_000
RUNS = {
    "aime": ("bench", "aime", "--no-preflight", "--limit", RUN_ITEMS),
    "generated": ("bench", "generated_arithmetic", "--no-preflight", "--limit", RUN_ITEMS),
    "replay": (
        *("replay", "traffic.jsonl", "--limit", RUN_ITEMS),
        *("--reference-results", "reference.jsonl", "--output", "replayed"),
    ),
}


@cache
def _age():
    return int(time.time() - int((WRITTEN / "written-at").read_text())) // DAY * DAY


def as_of_today(name):
    """A file with its times moved on by whole days, or its silence would end and its history expire."""
    text = (WRITTEN / name).read_text()
    text = re.sub(r"(?<![\w.])\d\.\d+e\+09", lambda found: repr(float(found[0])), text)
    return re.sub(r"(?<![\w.])\d{10}(?=\.\d)", lambda found: str(int(found[0]) + _age()), text)


class Today:
    root = Path(__file__).parents[2]
    command = (COMMAND,)
    environment = VARIABLES

    def run(self, *arguments):
        """The exit code and output. It calls the entry point, as a process for each would take too long."""
        [script] = entry_points(group="console_scripts", name="kvv-probe")
        done = CliRunner().invoke(
            script.load(), [*map(str, arguments)], env=VARIABLES, catch_exceptions=False
        )
        return done.exit_code, done.stdout + (done.stderr if done.exit_code else "")


class Host(Simulator):
    """Keeps the requests that it answers. Once it has answered `limit`, the rest wait."""

    def __init__(self):
        super().__init__()
        self.answered, self.limit, self.waiting = [], float("inf"), 0

    def app(self):
        @web.middleware
        async def gate(request, handler):
            if request.method == "POST":
                body = await request.text()
                self.waiting += 1
                try:
                    while len(self.answered) >= self.limit:  # noqa: ASYNC110 - Another thread sets it.
                        await asyncio.sleep(0.005)
                finally:
                    self.waiting -= 1
                self.answered.append(body)
            return await handler(request)

        app = super().app()
        app.middlewares.append(gate)
        return app

    def prompts(self):
        return [json.loads(body)["messages"][-1]["content"] for body in self.answered]

    def first(self, pattern):
        return next((found[0] for body in self.answered if (found := re.search(pattern, body))), None)

    def jobs(self):
        """The first items that the sampling jobs sent, once both have."""
        firsts = {"replay": self.first(r"traffic-\d+"), "benchmark": self.first(r"problem-\d+")}
        return firsts if all(firsts.values()) else None

    def long_prompts(self):
        return sum(len(body) > LONG_PROMPT_BYTES for body in self.answered)


class Site:
    def __init__(self, program, folder, host, own_host, pager, webhook):
        self.program, self.folder = program, folder
        self.host, self.own_host, self.pager, self.webhook = host, own_host, pager, webhook
        self.config = folder / "config.yaml"

    def configure(self, jobs=True, **settings):
        common = {"base_url": BASE_URL, "budget": AMPLE}
        shipped = {
            "name": "shipped",
            "proxy": self.host.url.removesuffix("/v1"),
            "model": "kimi-k3",
            "probes": {"mine.*": {"skip": True}},
        }
        slow_work = {
            "long_context": {"sizes": [40_000], "every": "30d"},
            "benchmarks": {"sample": {"aime": "1s"}, "data": {"aime": "aime"}, "tokens_per_day": 10**9},
            "replay": {"file": "traffic.jsonl", "reference_results": "reference.jsonl", "every": "1s"},
        }
        own = {
            "name": "own",
            "model": "kimi-k3",
            "profile": "house",
            "suites": ["mine"],
            "fingerprint": False,
        }
        config = {
            "listen": f"127.0.0.1:{free_port()}",
            "state_dir": "state",
            "interval": "10ms",
            "packs": ["mine"],
            "endpoints": [
                common | shipped | (slow_work if jobs else {}),
                common | own | {"proxy": self.own_host.url.removesuffix("/v1")},
            ],
            "alerting": {
                "pagerduty": {"routing_key_env": "ROUTING_KEY", "url": self.pager.url},
                "webhook": {"url": self.webhook.url},
            },
        }
        self.config.write_text(yaml.safe_dump(config | settings))

    def restore(self):
        """Lays out what the release left behind."""
        self.pager.open_alerts.add((ROUTING_KEY, json.loads(as_of_today("expected.json"))["dedup_key"]))
        shutil.copytree(WRITTEN / "folder", self.folder, dirs_exist_ok=True)
        for name, text in json.loads((WRITTEN / "data-set-cache.json").read_text()).items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(text)
        with closing(sqlite3.connect(self.folder / "state/kvv-probe.db")) as db:
            db.executescript(as_of_today("kvv-probe.sql"))

    def run(self, *arguments, exit_code=0):
        code, output = self.program.run(*arguments, "--config", self.config)
        assert code == exit_code, output
        return output

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json"))

    def arguments_of(self, run):
        named = ("traffic.jsonl", "reference.jsonl", "replayed")
        arguments = [self.folder / each if each in named else each for each in RUNS[run]]
        return [*arguments, "--endpoint", "shipped", "--concurrency", 1]

    def start(self, *arguments):
        command = [*self.program.command, *map(str, arguments), "--config", self.config]
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, env=os.environ | self.program.environment)

    @contextmanager
    def daemon(self, own_requests=0):
        """The second endpoint is left waiting, so that what it shows came from the folder."""
        self.own_host.limit = len(self.own_host.answered) + own_requests
        environment = os.environ | self.program.environment
        with DaemonProcess(self.config, env=environment, command=self.program.command) as daemon:
            wait_until(lambda: daemon.process.poll() is not None or daemon.get("/readyz"), 60, "the daemon")
            assert daemon.process.poll() is None, daemon.log.read_text()
            yield daemon


def shipped(status):
    return next(each for each in status["endpoints"] if each["name"] == "shipped")


@contextmanager
def site_in(folder, program):
    _write_inputs(folder)
    with ExitStack() as stack:
        servers = (simulating(Host), simulating(Host), PagerDutySink(), Sink())
        site = Site(program, folder, *map(stack.enter_context, servers))
        site.configure()
        yield site


def _write_inputs(folder):
    shutil.copytree(INPUTS, folder, dirs_exist_ok=True)
    trustme.CA().cert_pem.write_to_path(folder / "ca.pem")
    (folder / "secret").write_text(ROUTING_KEY)
    (folder / "secret-url").write_text(VARIABLES["SECRET_URL"])
    tool = {"name": "lookup", "parameters": {"type": "object", "properties": {"key": {"type": "string"}}}}
    prompt = 'Call lookup with exactly these arguments: {"key": "traffic-%d"}'
    requests = [
        {
            "messages": [{"role": "user", "content": prompt % n}],
            "tools": [{"type": "function", "function": tool}],
        }
        for n in range(ITEMS)
    ]
    call = {"id": "c1", "type": "function", "function": {"name": "lookup", "arguments": "{}"}}
    reply = {
        "choices": [{"message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 105},
    }
    saved = {"response": reply, "status": "success", "finish_reason": "tool_calls"}
    hello = {"messages": [{"role": "user", "content": "hello"}]}
    files = {
        "traffic.jsonl": requests,
        "reference.jsonl": [saved | {"data_index": n, "request": each} for n, each in enumerate(requests, 1)],
        "aime/test.jsonl": [{"id": n, "problem": f"Solve problem-{n}.", "answer": n} for n in range(ITEMS)],
        "tokens.jsonl": [{"id": "hello", "request": hello, "expected_prompt_tokens": 86}],
        "validator_cases/basic/valid.jsonl": [tool["parameters"]],
    }
    for name, rows in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        os.utime(folder / name, (1_790_000_000, 1_790_000_000))  # A data set is known by its size and time.
