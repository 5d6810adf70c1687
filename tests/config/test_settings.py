import os

import pytest

from kvv_probe.catalog.catalog import load_catalog
from kvv_probe.catalog.target import resolve_targets
from kvv_probe.config.files import MAX_FILE_BYTES
from kvv_probe.config.secrets import redact
from kvv_probe.config.settings import load_env_file, load_settings
from kvv_probe.config.values import parse_duration
from kvv_probe.errors import InputError

CONFIG = """\
interval: 90s
endpoints:
  - name: one
    base_url: http://127.0.0.1:1/v1
    model: kimi-k3
"""
ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "c.yaml").write_text(text, encoding)
        settings = load_settings(tmp_path / "c.yaml")
        resolve_targets(settings, load_catalog(settings))
        return settings

    return load


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CONFIG + "intervall: 1s", "c.yaml:6: intervall: unknown key; did you mean interval?"),
        (CONFIG + "    timout: 1s", "c.yaml:6: endpoints[0].timout: unknown key; did you mean timeout?"),
        (
            CONFIG + "    timeout: soon",
            "c.yaml:6: endpoints[0].timeout: 'soon' is not a duration; write it like",
        ),
        (
            CONFIG + "    api_key_env: UNSET",
            "c.yaml:3: endpoints[0]: api_key_env: the variable UNSET is not set",
        ),
        (CONFIG + "    api_key_file: gone", "gone: No such file or directory; check the path"),
        (CONFIG + "    ca_file: c.yaml", "is not a readable PEM bundle"),
        (
            CONFIG + "    profile: kimi-k33",
            "c.yaml:6: endpoints[0].profile: no profile 'kimi-k33'; did you mean",
        ),
        (
            CONFIG + "    suites: [agent_lop]",
            "c.yaml:6: endpoints[0].suites: no suite 'agent_lop'; did you mean",
        ),
        (CONFIG + "    promises: {tols: true}", "c.yaml:6: endpoints[0].promises: no promise 'tols'"),
        (
            CONFIG + "    probes: {nope: {skip: true}}",
            "c.yaml:6: endpoints[0].probes: 'nope' matches no probe",
        ),
        (CONFIG + "    budget: {cost_per_day: 1}", "budget.cost_per_day needs prices"),
        (
            CONFIG + CONFIG.partition("endpoints:\n")[2],
            "c.yaml:2: endpoints: duplicate name 'one' at [0] and [1]",
        ),
        (CONFIG + "interval: 1s", "c.yaml:6: not valid YAML: interval appears twice"),
        (CONFIG.replace("http://", ""), "c.yaml:4: endpoints[0].base_url: expected a URL"),
        (CONFIG.replace("    model: kimi-k3\n", ""), "c.yaml:3: endpoints[0].model: this key is required"),
        (CONFIG.replace("    model", "\tmodel"), "c.yaml:5: not valid YAML: indent with spaces"),
        (f"```yaml\n{CONFIG}```", "c.yaml:1: not valid YAML: remove the Markdown fence"),
        (CONFIG.replace(": 90s", ":\xa090s"), "c.yaml:1: not valid YAML: replace the non-breaking"),
        (CONFIG.replace(": 90s", ":90s"), "c.yaml:1: not valid YAML: put a space after the colon"),
        (CONFIG.replace("one", "one: two"), "c.yaml:3: not valid YAML: put the value in quotes"),
        (CONFIG + "    provider: *\n", "c.yaml:6: not valid YAML: put the value in quotes"),
        (CONFIG.replace("one", "one!"), "c.yaml:3: endpoints[0].name: use a short name of plain letters"),
        (CONFIG + "    budget:", "c.yaml:6: endpoints[0].budget: has no value; give it one, or remove"),
        (CONFIG + "state_dir: ~nobody-at-all/x", "c.yaml:6: state_dir: ~nobody-at-all is nobody's home"),
        ("", "c.yaml:1: endpoints: this key is required"),
        ("- a", "c.yaml:1: expected `key: value` lines"),
        (ALIAS_BOMB, "over the limit"),
        ("a: " + "[" * 200 + "]" * 200, "over the limit"),
        ("#" * (MAX_FILE_BYTES + 1), "larger than the limit"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_named_with_its_place_and_fix(load, text, message):
    with pytest.raises(InputError) as raised:
        load(text)
    assert message in str(raised.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.yaml: No such file"):
        load_settings(tmp_path / "gone.yaml")


def test_a_file_saved_on_windows_loads_unless_it_is_utf16(load):
    assert load(CONFIG.replace("\n", "\r\n"), "utf-8-sig").interval == 90
    with pytest.raises(InputError, match="save the file as UTF-8"):
        load(CONFIG, "utf-16")


@pytest.mark.parametrize("key", ["api_key", "api_key_env"])
@pytest.mark.parametrize("secret", ["hunter2-hunter2", "gsk_" + "hunter2" * 4])
def test_a_pasted_key_is_refused_and_not_repeated(load, key, secret):
    with pytest.raises(InputError) as raised:
        load(CONFIG + f"    {key}: {secret}")
    assert "api_key_env" in str(raised.value)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions", "/chat/completions/"])
def test_any_usual_ending_of_the_base_url_works(load, ending):
    [endpoint] = load(CONFIG.replace("/v1", f"/v1{ending}?api-version=1")).endpoints
    assert str(endpoint.url("chat/completions")) == "http://127.0.0.1:1/v1/chat/completions?api-version=1"


def test_a_key_file_is_found_beside_the_config_and_may_end_in_a_newline(load, tmp_path):
    (tmp_path / "key").write_text("a-key-from-a-file\r\n")
    settings = load(CONFIG + "    api_key_file: key")
    assert settings.endpoints[0].api_key == "a-key-from-a-file"
    assert redact({"echo": ["got a-key-from-a-file"]}) == {"echo": ["got [redacted]"]}
    assert "a-key-from-a-file" not in repr(settings) + settings.model_dump_json()


def test_echoed_keys_and_accounts_are_redacted_and_ordinary_names_are_not():
    assert redact("sk-abc***********xyz of org-0123456789abcdef0123") == "[redacted] of [redacted]"
    assert redact("acme-org-production-east") == "acme-org-production-east"


def test_variables_override_the_file(load):
    os.environ |= {"KVV_PROBE_INTERVAL": "5m", "KVV_PROBE_LISTEN": ":80", "KVV_PROBE_PORT": "tcp://service"}
    settings = load(CONFIG)
    assert (settings.interval, settings.listen) == (300, ("0.0.0.0", 80))


def test_a_bad_variable_is_blamed_and_not_the_file(load):
    os.environ["KVV_PROBE_INTERVAL"] = "soon"
    with pytest.raises(InputError, match=r"^KVV_PROBE_INTERVAL: interval: 'soon' is not a duration"):
        load(CONFIG)


def test_kvvs_four_variables_are_enough(tmp_path):
    os.environ["MODEL_NAME"] = "kimi-k3"
    lines = [
        "KIMI_BASE_URL=http://127.0.0.1:1/v1",
        'export KIMI_API_KEY="k"',
        "MODEL_NAME=x",
        "THINK_MODE=kimi",
    ]
    (tmp_path / ".env").write_text("\r\n".join(lines), "utf-8-sig")
    load_env_file(tmp_path / ".env")
    [endpoint] = load_settings(None).endpoints
    assert (endpoint.base_url, endpoint.model, endpoint.think_mode) == (
        "http://127.0.0.1:1/v1",
        "kimi-k3",
        "kimi",
    )
    assert endpoint.api_key == "k"


def test_there_is_no_default_endpoint():
    with pytest.raises(InputError, match="pass --config FILE, or set KIMI_BASE_URL and MODEL_NAME"):
        load_settings(None)


@pytest.mark.parametrize(("text", "seconds"), [("20ms", 0.02), ("1h30m", 5400), ("1.5 s", 1.5), (45, 45)])
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["0s", "-5s", "5x", "nan", "999d", True, None])
def test_bad_durations(text):
    with pytest.raises(ValueError, match="duration"):
        parse_duration(text)
