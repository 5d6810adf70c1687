"""Starts a program on the folder that the release left. The tests expect the release's own answers."""

import json

from tests.release import names
from tests.release.rig import FAULT, shipped
from tests.support.processes import wait_until


def stored(site):
    """What the commands read from the folder."""
    status = site.json("status")
    for endpoint in status["endpoints"]:
        del endpoint["budget"]  # It is today's.
    return {
        "status": status["endpoints"],
        "scoreboard": {
            each["benchmark"]: each["scores"] for each in site.json("report")["benchmarks"] if each["scores"]
        },
        "silences": site.run("silence", "--list"),
    }


def go_on(site, requests):
    goal = len(site.host.answered) + requests
    wait_until(lambda: len(site.host.answered) >= goal, 60, "more probes")


def restart_during_the_fault(site, incident):
    """The fault outlasts the restart, and is then mended. Returns what was seen, and the names."""
    host, seen = site.host, {}
    host.faults, host.limit = FAULT, 0
    with site.daemon() as daemon:
        wait_until(lambda: shipped(daemon.status())["notes"].get("fingerprint"), 60, "the jobs to start")
        seen["at the start"] = daemon.status()
        listed = names.served(daemon, incident)
        wait_until(lambda: site.webhook.events, 60, "the queued page")
        host.limit = float("inf")
        seen["jobs"] = wait_until(host.jobs, 60, "the sampling jobs")
        go_on(site, 100)
        seen["during the fault"] = daemon.status()
        seen["paged during the fault"] = list(site.pager.events)
        listed["series"] = names.series(daemon)
        host.faults = {}
        wait_until(lambda: site.pager.resolves and len(about(site, incident)) > 1, 60, "the resolve")
    seen["long prompts"] = host.long_prompts()
    listed["webhook"] = names.fields(about(site, incident))
    return seen, listed


def about(site, incident):
    return [event for event in site.webhook.events if event["id"] == incident]


def resume(site, run):
    """The prompts that it sends to finish the run."""
    site.host.answered.clear()
    site.run(*site.arguments_of(run))
    return site.host.prompts()


def replay_report(site):
    return json.loads((site.folder / "replayed/report.json").read_text())
