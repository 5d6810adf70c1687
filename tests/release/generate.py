"""Runs the release, and keeps what it writes in `0c3d765/`.

    mkdir ../release && git archive 0c3d765 | tar -x -C ../release
    python -m tests.release.generate ../release

The output stands for what users have on disk. Run this to cover more of it, never to make a test pass.
"""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import yaml

from tests.release import names, upgrade
from tests.release.rig import ANSWERED, FAULT, INPUTS, RUNS, VARIABLES, WRITTEN, Today, shipped, site_in
from tests.support.processes import wait_until


class Release:
    def __init__(self, root):
        self.root = root
        self.command = (sys.executable, "-P", "-m", "kvv_probe")
        self.environment = VARIABLES | {"PYTHONPATH": str(root)}
        imported = self._call(*self.command[:2], "-c", "import kvv_probe; print(kvv_probe.__file__)").stdout
        assert Path(imported.strip()).is_relative_to(root), f"it would run {imported}"
        tree = self._call(
            "git", "-C", Today.root, "ls-tree", "-r", WRITTEN.name, "kvv_probe", "probes"
        ).stdout
        hashes, paths = zip(*(line.split()[2:] for line in tree.splitlines()), strict=True)
        found = self._call("git", "hash-object", *(root / path for path in paths)).stdout
        assert tuple(found.split()) == hashes, f"{root} is not {WRITTEN.name}"

    def run(self, *arguments):
        done = self._call(*self.command, *arguments)
        return done.returncode, done.stdout + (done.stderr if done.returncode else "")

    def _call(self, *command):
        return subprocess.run(
            [*map(str, command)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            env=os.environ | self.environment,
        )


def live_a_while(site):
    """Arms, pins, and stops in the middle of a regression, with the first sign of a second."""
    host = site.host
    site.webhook.down = True
    site.run(*site.arguments_of("generated"), "--dry-run")  # A silence needs a database.
    site.run("silence", "own", "--for", "30d", "--comment", "moving racks")
    with site.daemon(own_requests=float("inf")) as daemon:

        def status():
            return shipped(daemon.status())

        wait_until(
            lambda: status()["notes"].get("fingerprint", {}).get("phase") == "watching", 120, "a print"
        )
        firsts = wait_until(host.jobs, 60, "the sampling jobs")
        wait_until(lambda: host.long_prompts() and len(host.answered) > 1500, 120, "baselines to settle")
        site.run("baseline", "export", "--output", site.folder / "baselines.json")
        assert not status()["incidents"]
        host.faults = FAULT
        wait_until(lambda: site.pager.triggers and site.webhook.attempts, 60, "the page")
        upgrade.go_on(site, 100)
        host.limit = len(host.answered)
        host.faults = FAULT | {"params_not_enforced": 1}
        while not status()["signals"]["param_enforcement"]["evidence"]:
            host.limit += 1
            wait_until(lambda: len(host.answered) == host.limit and host.waiting, 60, "the next request")
        incident, *others = status()["incidents"]
        assert not others, others
        assert 0 < status()["signals"]["param_enforcement"]["evidence"] < 1
        assert daemon.terminate() == 0
    host.faults = {}
    [trigger] = site.pager.triggers
    return {"incident": incident["id"], "dedup_key": trigger["dedup_key"], "first jobs": firsts}


def kill_halfway(site, run):
    host = site.host
    wait_until(lambda: not host.waiting, 60, "the last client to hang up")
    host.answered, host.limit = [], ANSWERED
    with site.start(*site.arguments_of(run)) as process:
        try:
            wait_until(lambda: len(host.answered) == ANSWERED and host.waiting, 60, f"half of {run}")
        finally:
            process.kill()
    return host.prompts()


def keep(site):
    shutil.rmtree(WRITTEN, ignore_errors=True)
    folder = site.folder
    for path in [
        folder / "baselines.json",
        *folder.glob("replayed/*/*"),
        *folder.glob("state/**/runs/**/*.jsonl"),
    ]:
        (copy := WRITTEN / "folder" / path.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    # A file for each item, so they are kept as one.
    cache = {str(path.relative_to(folder)): path.read_text() for path in folder.glob("state/*/aime-*/*")}
    (WRITTEN / "data-set-cache.json").write_text(json.dumps(cache, indent=1, sort_keys=True) + "\n")
    (WRITTEN / "written-at").write_text(f"{int(time.time())}\n")
    with closing(sqlite3.connect(folder / "state/kvv-probe.db")) as db:
        thin_out(db)
        pragmas = ("auto_vacuum", "journal_mode", "application_id", "user_version")
        lines = [f"PRAGMA {name} = {db.execute(f'PRAGMA {name}').fetchone()[0]};" for name in pragmas]
        lines += [re.sub(r"X'(7B[0-9A-F]*7D)'", _readable, line) for line in db.iterdump()]
    (WRITTEN / "kvv-probe.sql").write_text("\n".join(lines) + "\n")


def thin_out(db):
    """Saved exchanges take megabytes. Rows are dropped whole, as retention does, and none is edited."""
    db.executescript("""
        DELETE FROM failures WHERE incident IS NULL
            OR id NOT IN (SELECT id FROM failures WHERE incident IS NOT NULL ORDER BY id LIMIT 12);
        DELETE FROM successes WHERE (target, probe) NOT IN (SELECT target, probe FROM failures);
    """)


def _readable(blob):
    text = bytes.fromhex(blob[1]).decode().replace("'", "''")
    return f"CAST('{text}' AS BLOB)"


def check_every_key_is_used(listed):
    def bare(path):
        # A probe's keys are also those of its steps, its variants and the defaults.
        return re.sub(r"\[\d*]|^\.defaults|^\.probes\[\d*]|\.steps\[\d*]|\.variants\.\w+", "", path)

    files = {"config": "every-key*.yaml", "pack": "mine/pack.yaml", "profile": "mine/profile.yaml"}
    for kind, pattern in files.items():
        documents = [yaml.safe_load(path.read_text()) for path in INPUTS.glob(pattern)]
        used = {bare(path) for document in documents for path, _ in names.walk(document)}
        for key in (bare(key) for key in listed[f"{kind} keys"] if "=" not in key):
            pasted_tool = key.startswith((".tools.function", ".tools.type"))
            assert pasted_tool or any(re.fullmatch(key.replace("*", ".+"), each) for each in used), key


def main(root):
    release = Release(root)
    with tempfile.TemporaryDirectory() as scratch:
        with site_in(Path(scratch, "first"), release) as site:
            expected = live_a_while(site)
            expected["answered"] = {run: kill_halfway(site, run) for run in RUNS}
            keep(site)
        with site_in(Path(scratch, "second"), release) as site:
            site.restore()
            for config in site.folder.glob("every-key*.yaml"):
                code, output = release.run("validate", "--config", config)
                assert code == 0, output
            expected["stored"] = upgrade.stored(site)
            listed = names.without_running(site)
            check_every_key_is_used(listed)
            results = json.loads((site.folder / "check.json").read_text())["results"]
            expected["verdicts"] = {each["probe"]: [each["verdict"], each["reason"]] for each in results}
            seen, served = upgrade.restart_during_the_fault(site, expected["incident"])
            expected |= {"next jobs": seen["jobs"], "queued page": site.webhook.events[0]}
            assert not seen["jobs"].items() & expected.pop("first jobs").items(), "a job has come full circle"
        with site_in(Path(scratch, "third"), release) as site:
            site.restore()
            expected["left"] = {run: upgrade.resume(site, run) for run in RUNS}
            listed |= served | {"replay's report": names.fields(upgrade.replay_report(site))}
        # These are a probe's own keys over again.
        listed["pack keys"] = [key for key in listed["pack keys"] if not key.startswith(".defaults.")]
        listed = {kind: sorted(set(each)) for kind, each in listed.items()}
        for name, value in (("names", listed), ("expected", expected)):
            (WRITTEN / f"{name}.json").write_text(json.dumps(value, indent=1) + "\n")
        for path in filter(Path.is_file, WRITTEN.rglob("*")):
            assert not any(local in path.read_text() for local in (scratch, str(root), str(Today.root))), path


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
