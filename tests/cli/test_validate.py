"""The commands that send nothing: validate, probes and schema."""

import json
from functools import cache
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner
from jsonschema import Draft202012Validator

from kvv_probe.catalog.catalog import SHIPPED, shipped_catalog
from kvv_probe.cli import main
from kvv_probe.config.files import read_yaml
from tests.runner.scripted import SAY_HI, write_pack
from tests.support.probing import endpoint

EXAMPLES = Path(__file__).parents[2] / "config"


def run(*arguments, env=None):
    return CliRunner(env=env).invoke(main, list(map(str, arguments)), catch_exceptions=False)


@cache
def editor(kind):
    schema = json.loads(run("schema", kind).stdout)
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


@pytest.fixture
def config(tmp_path):
    fields = {"suites": ["mine"], "probes": {"mine.p1": {"skip": True}}}
    settings = {"endpoints": [endpoint(**fields)], "packs": [str(write_pack(tmp_path, SAY_HI, SAY_HI))]}
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(settings))
    return tmp_path / "c.yaml"


def test_validate_says_how_the_config_was_understood(config):
    result = run("validate", "--config", config)
    assert result.exit_code == 0
    assert "profile kimi-k3, think mode kimi, no key\n  1 probes, 1 skipped" in result.output


def test_validate_refuses_a_broken_pack(config):
    write_pack(config.parent, {"promt": "hi"})
    result = run("validate", "--config", config)
    assert result.exit_code == 2
    assert "mine.yaml:5: probe p0: promt: unknown key; did you mean prompt?" in result.stderr


def test_validate_takes_kvvs_variables():
    variables = {"KIMI_BASE_URL": "http://127.0.0.1:1/v1/", "MODEL_NAME": "other", "THINK_MODE": None}
    assert (
        "other at http://127.0.0.1:1/v1\n  profile generic, think mode none"
        in run("validate", env=variables).output
    )


def test_probes_lists_the_shipped_ones_with_no_config():
    assert [line.split()[0] for line in run("probes").output.splitlines()] == list(shipped_catalog().probes)


def test_probes_says_what_an_endpoint_skips(config):
    listed = json.loads(run("probes", "--config", config, "--endpoint", "host", "--json").stdout)["probes"]
    assert [(row["probe"], row["skipped"]) for row in listed] == [
        ("mine.p0.plain", None),
        ("mine.p1.plain", "waived"),
    ]


@pytest.mark.parametrize("path", sorted(SHIPPED.rglob("*.yaml")), ids=lambda path: path.name)
def test_the_schemas_accept_the_shipped_files(path):
    data = read_yaml(path).data
    editor(next((kind for kind in ("profile", "engine") if kind in data), "pack")).validate(data)


def test_the_config_schema_accepts_the_examples_and_values_as_typed():
    editor("config").validate(
        {"listen": ":80", "interval": "90s", "web": None, "endpoints": [endpoint(timeout=5)]}
    )
    for path in EXAMPLES.glob("*.yaml"):
        if "endpoints" in (data := read_yaml(path).data):
            editor("config").validate(data)


def test_the_pack_schema_accepts_placeholders_and_pasted_tools():
    probe = {
        "id": "a",
        "max_tokens": "<<number>>",
        "tools": [{"type": "function", "function": {"name": "f"}}],
    }
    editor("pack").validate({"suite": "s", "defaults": {"expect": {"text": 42}}, "probes": [probe]})


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("pack", {"suite": "s", "probes": [{"id": "a", "promt": "hi"}]}),
        ("pack", {"suite": "s", "probes": [{"prompt": "hi"}]}),
        ("pack", {"suite": "s", "probes": [{"id": "a", "max_tokens": "many"}]}),
        ("pack", {"suite": "s", "probes": [{"id": "a", "tools": [{"name": "f", "paramters": {}}]}]}),
        ("pack", {"suite": "s", "probes": [{"id": "a", "steps": [{"expect": {"txet": "hi"}}]}]}),
        ("pack", {"suite": "s", "probes": [{"id": "a", "variants": {"b": {"promt": "hi"}}}]}),
        ("pack", {"suite": "s", "defaults": {"lanes": "tools"}, "probes": [{"id": "a"}]}),
        ("profile", {"profile": "p", "extend": "generic"}),
        ("config", {"endpoints": [endpoint()], "intervall": "1s"}),
        ("config", {"endpoints": [endpoint(timeout="soon")]}),
    ],
)
def test_the_schemas_flag_a_typo(kind, data):
    assert not editor(kind).is_valid(data)
