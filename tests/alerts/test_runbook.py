import re

import yaml

from kvv_probe.alerts.page import alert_name
from kvv_probe.incidents.incident import Kind
from kvv_probe.telemetry.meter import FAMILIES
from kvv_probe.vocabulary import CauseName
from tests.support.sinks import CONFIG, RULES

ALERTS = [rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]]


def test_the_runbook_has_a_section_for_each_alert_and_cause_and_no_other():
    sections = re.findall(r"^### (.+)", (CONFIG.parent / "docs/runbook.md").read_text(), re.MULTILINE)
    assert set(sections) == {*CauseName, *map(alert_name, Kind), *(rule["alert"] for rule in ALERTS)}
    assert all(rule["annotations"]["runbook"].endswith(f"#{rule['alert'].lower()}") for rule in ALERTS)


def test_the_rules_use_only_metrics_that_exist():
    assert set(re.findall(r"kvv_probe_\w+", RULES.read_text())) <= {family.name for family in FAMILIES}
