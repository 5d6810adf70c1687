import pytest

from kvv_probe.alerts.cause import probable_cause
from kvv_probe.alerts.page import headline, write_page
from kvv_probe.alerts.receivers import slack
from kvv_probe.config.secrets import remember
from kvv_probe.detect.scope import Scope
from kvv_probe.detect.tally import Tally
from kvv_probe.vocabulary import Signal
from tests.alerts.rig import incident, notice, settings, symptom

FELL = "fell from 100% to 71% since 14:02 UTC"


def page_of(news, **config):
    return write_page(news, probable_cause(news), settings(**config))


@pytest.mark.parametrize(
    ("fields", "story"),
    [
        ({}, f"tool-call accuracy {FELL}"),
        ({"only": Scope.STREAMED}, f"tool-call accuracy {FELL}, streamed replies only"),
        (
            {"scope": Scope.STREAMED, "only": Scope.STREAMED},
            f"tool-call accuracy {FELL}, streamed replies only",
        ),
        ({"scope": Scope.UNSTREAMED}, f"tool-call accuracy {FELL} (the rates are for unstreamed replies)"),
        ({"scope": Scope.PROBE, "subject": "a.b"}, f"tool-call accuracy on the probe a.b {FELL}"),
        (
            {"scope": Scope.FLOOR, "floor": 0.9},
            "tool-call accuracy is at 71% since 14:02 UTC, under its floor of 90%",
        ),
        (
            {"scope": Scope.OUTAGE, "signal": Signal.AVAILABILITY},
            "unavailable since 14:02 UTC, 5 of 17 requests got no answer",
        ),
        (
            {"scope": Scope.ACCOUNT, "signal": Signal.AVAILABILITY},
            "our key or balance is refused since 14:02 UTC, on 5 of 17 requests",
        ),
        (
            {"scope": Scope.SAMPLE, "signal": Signal.BENCHMARK, "subject": "aime"},
            f"benchmark score on aime {FELL}",
        ),
        (
            {"scope": Scope.SHIFT, "signal": Signal.FINGERPRINT, "after": Tally(), "note": "far off"},
            "model fingerprint changed at 14:02 UTC: far off",
        ),
    ],
)
def test_a_headline_tells_each_kind_of_symptom(fields, story):
    assert headline(incident(symptom(**fields))) == f"together: {story}"


def test_a_page_names_the_cause_the_reasons_and_where_to_look():
    page = page_of(incident())
    assert page.summary.startswith(f"together: tool-call accuracy {FELL}. Probably the tool parser")
    assert page.details["Reasons"] == "call_in_content x5 (A call arrived as text)"
    assert page.details["Evidence"] == "kvv-probe report a1"
    assert page.details["Runbook"].endswith("tool_parser")
    assert not page.links


def test_a_page_says_so_when_no_rule_fits():
    assert page_of(incident(symptom("wrong_answer"))).summary.endswith("No known cause fits the evidence.")


def test_links_start_at_the_public_url_unless_the_runbook_is_elsewhere():
    web = {"public_url": "https://probe.example/"}
    assert page_of(incident(), web=web).links == {
        "Evidence": "https://probe.example/incidents/a1",
        "Runbook": "https://probe.example/runbook#tool_parser",
    }
    elsewhere = page_of(notice("x"), web=web, alerting={"runbook_url": "https://wiki.example/kvv"})
    assert elsewhere.links["Runbook"] == "https://wiki.example/kvv#kvvprobechange"


def test_a_providers_text_stays_one_short_line_without_secrets():
    key = remember("echoed-key-4711")
    page = page_of(notice(f"model changed to <!channel> *b* &\n\x1b[2J\u202e\ud800 {key} " + "<" * 9000))
    assert page.summary.isprintable()
    assert key not in page.summary
    assert len(page.summary) <= 1024
    message = slack.post("", page).body
    assert "&lt;!channel&gt; *b* &amp;" in message["text"]
    assert "<" not in str(message)
    assert {block["text"]["type"] for block in message["blocks"]} == {"plain_text"}
    assert max(len(block["text"]["text"]) for block in message["blocks"]) <= 3000
