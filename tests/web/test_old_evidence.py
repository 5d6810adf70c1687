"""Evidence as the last release stored it: with a key in pieces, and with control characters."""

import json
import re
import time
import zlib

from click.testing import CliRunner

from kvv_probe.cli import main
from kvv_probe.incidents.evidence import Evidence, KeptExchange
from kvv_probe.incidents.incident import Kind
from kvv_probe.simulator import Simulator
from kvv_probe.store.format import EvidenceRecord
from kvv_probe.vocabulary import Reason, Verdict
from tests.support.daemons import running, small_endpoint, write_config
from tests.web.rig import site_of
from tests.wire.frames import chunk, read, sse

KEY = "Gf4Lc8Ns2Vb6Xk9Qw3Tz7"
CONTROLS = "\x1b[2J\x00\u202e"


async def test_it_is_shown_without_the_key_or_the_control_characters(tmp_path, monkeypatch):
    monkeypatch.setenv("OLD_KEY", KEY)
    raw = sse(*(chunk(content=each) for each in KEY + CONTROLS), chunk("stop")).decode()
    exchange = KeptExchange({"messages": [{"content": CONTROLS}]}, 200, raw, 1, {"x-request-id": CONTROLS})
    findings = [(Reason.WRONG_ANSWER, "hi", KEY[:-1] + CONTROLS)]
    kept = Evidence("host", "small.hi", time.time(), Verdict.FAIL, findings, [exchange], None)
    async with Simulator().serving() as url:
        config = write_config(tmp_path, [small_endpoint(url, api_key_env="OLD_KEY")], interval="1h")
        async with running(config) as daemon, site_of(daemon) as site:
            worker = daemon.fleet.workers["host"]
            worker.drift.incidents.open(Kind.CHANGE, kept.at, note=CONTROLS)
            [event] = worker.drift.incidents.take_events()
            await worker.events.apply([event], worker.drift.state)
            incident = event.incident
            row = (kept.at, incident.id, zlib.compress(EvidenceRecord.dump(kept)))
            insert = "INSERT INTO failures VALUES (NULL, 'host', 'small.hi', ?, ' fail ', ?, ?)"
            await daemon.fleet.services.store.run(lambda db: db.execute(insert, row))
            _, page = await site.get(f"/incidents/{incident.id}")
    assert "[redacted]\\x1b[2J\\x00\\u202e</pre>" in page
    assert KEY[:12] not in page
    assert not re.search("[\x1b\x00\u202e]", page)
    report = CliRunner().invoke(main, ["report", "-c", str(config), incident.id, "--json"])
    [failure] = json.loads(report.stdout)["failures"]
    assert read(failure["exchanges"][0]["raw"].encode()).content == "[redacted]" + CONTROLS
    assert failure["findings"][0][2] == "[redacted]" + CONTROLS
