import base64
import io
import json
import os
from pathlib import Path
from random import Random

import pytest
from PIL import Image

from kvv_probe.catalog.catalog import load_catalog
from kvv_probe.catalog.kvv import TINY_CAP, read_cases
from kvv_probe.catalog.target import resolve_targets
from kvv_probe.checks.schema import violation
from kvv_probe.config.settings import KvvCases, Settings
from kvv_probe.errors import InputError
from kvv_probe.wire.protocols.chat import encode
from tests.support.probing import endpoint

LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"
NEXT = {"type": "object", "properties": {"next": {"$ref": "#"}}}


def case(id="hello", content="hello <<code>>", **request):
    request = {"messages": [{"role": "user", "content": content}], "reasoning_effort": "high"} | request
    return {"id": id, "request": request, "expected_prompt_tokens": 87}


def image(url):
    return [{"type": "image_url", "image_url": {"url": url, "detail": "high"}}]


def write(path, *lines):
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines))
    return path


def probes_of(**paths):
    return [probe for _, probes in read_cases(KvvCases(**paths)) for probe in probes]


def selection(folder, **fields):
    settings = Settings(endpoints=[endpoint(**fields)], kvv_cases={"prompt_tokens": [folder]})
    [target] = resolve_targets(settings, load_catalog(settings))
    return {probe.id.split(".")[1]: probe for probe in target.probes if probe.suite == "kvv_prompt_tokens"}


def parameters(tmp_path, schema):
    probes = probes_of(schemas=[write(tmp_path / "TestX" / "valid.jsonl", schema)])
    return probes[0].draw(Random(0))[0].tools[0].parameters if probes else None


def test_a_token_case_is_sent_as_written_with_a_tiny_cap(tmp_path):
    write(tmp_path / "cases.jsonl", "", case(max_tokens=1024, top_p=0.95))
    write(tmp_path / "cases.partial.jsonl", LFS_POINTER)
    probe = selection(tmp_path)["hello"]
    [step] = probe.draw(Random(0))
    assert encode(probe.request(step, step.history())) == {
        "messages": [{"role": "user", "content": "hello <<code>>"}],
        "stream": True,
        "thinking": {"type": "enabled", "keep": "all", "effort": "high"},
        "top_p": 0.95,
        "max_tokens": TINY_CAP,
    }
    assert (step.expect.prompt_tokens.count, probe.counts_tokens) == (87, True)


@pytest.mark.parametrize(
    ("fields", "chosen"),
    [
        ({"promises": {"thinking_off": True}}, {"high", "max", "none"}),
        ({"promises": {"thinking_off": False}}, {"high", "max"}),
        ({"think_mode": "none"}, {"max"}),
        ({"profile": "generic"}, set()),
    ],
)
def test_token_cases_run_only_where_their_counts_hold(tmp_path, fields, chosen):
    write(
        tmp_path / "cases.jsonl",
        *(case(effort, reasoning_effort=effort) for effort in ("high", "max", "none")),
    )
    assert selection(tmp_path, **fields).keys() == chosen


def test_a_fixture_image_is_resized_and_inlined(tmp_path):
    (tmp_path / "images").mkdir()
    Image.new("RGB", (4, 4), "red").save(tmp_path / "images" / "a.png")
    write(tmp_path / "vision_cases.jsonl", case(content=image("fixture://a.png?width=30&height=20")))
    [probe] = probes_of(prompt_tokens=[tmp_path])
    sent = probe.draw(Random(0))[0].messages[0]["content"][0]["image_url"]
    png = base64.b64decode(sent["url"].removeprefix("data:image/png;base64,"))
    assert (Image.open(io.BytesIO(png)).size, sent["detail"]) == ((30, 20), "high")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (LFS_POINTER, "cases.jsonl: a Git LFS pointer"),
        ("\n{broken", "cases.jsonl:2: expected one JSON value a line"),
        ({"id": "a", "request": {}}, "cases.jsonl:1: expected_prompt_tokens: this key is required"),
        (case(messages=[]), "cases.jsonl:1: request.messages"),
        (case(reasoning_effort="huge"), "cases.jsonl:1: request.reasoning_effort"),
        (case(content=image("fixture://lfs.png?width=1&height=1")), "lfs.png: a Git LFS pointer"),
        (case(content=image("fixture://text.png?width=1&height=1")), "not a readable PNG"),
        (case(content=image("fixture://..%2Fcases.jsonl?width=1&height=1")), "lies directly in"),
        (case(content=image("fixture://text.png?width=9999&height=1")), "from 1 to 4096"),
    ],
)
def test_a_broken_token_case_is_refused(tmp_path, line, message):
    write(tmp_path / "images" / "lfs.png", LFS_POINTER)
    write(tmp_path / "images" / "text.png", "text")
    with pytest.raises(InputError, match=message):
        probes_of(prompt_tokens=[write(tmp_path / "cases.jsonl", line)])


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"$id": "#user", "type": "string"}, "a", 1),
        ({"$defs": {"n": {"type": "integer"}}, "items": {"$ref": "#/$defs/n"}}, [1], ["a"]),
        (NEXT, {"next": {"next": {}}}, {"next": {"next": 1}}),
        ({"properties": {"a": {"type": "null"}, "b": {"$ref": "#/properties/a"}}}, {"b": None}, {"b": 1}),
        ({"properties": {"default": {"type": "null"}}}, {"default": None}, {"default": 1}),
    ],
)
def test_a_schema_means_the_same_as_an_argument(tmp_path, schema, good, bad):
    wrapped = parameters(tmp_path, schema)
    assert [violation(wrapped, arguments) is None for arguments in ({"value": good}, {"value": bad}, {})] == [
        True,
        False,
        False,
    ]


def test_default_is_left_out(tmp_path):
    assert parameters(tmp_path, {"type": "string", "default": "a"})["properties"]["value"] == {
        "type": "string"
    }


@pytest.mark.parametrize(
    "schema",
    [
        NEXT | {"required": ["next"]},
        {"$defs": {"a": {"$ref": "#/$defs/b"}, "b": {"$ref": "#/$defs/a"}}, "$ref": "#/$defs/a"},
        {"type": "string", "minLength": 1001},
        *({"properties": {key: {}}} for key in ("", " padded", "a\\nb")),
    ],
)
def test_unfair_schemas_are_left_out(tmp_path, schema):
    assert parameters(tmp_path, schema) is None


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"$ref": "other.json"}, "valid.jsonl:1: .* is remote and never fetched"),
        ({"type": 5, "required": 1, "$defs": 2}, "valid.jsonl:1: not a valid JSON Schema"),
        ([], "valid.jsonl:1: expected a JSON Schema object"),
    ],
)
def test_a_broken_schema_is_refused(tmp_path, schema, message):
    with pytest.raises(InputError, match=message):
        parameters(tmp_path, schema)


@pytest.mark.skipif("KVV_PROBE_TEST_DATA" not in os.environ, reason="KVV_PROBE_TEST_DATA is unset")
def test_kvvs_own_files_load():
    folder = Path(os.environ["KVV_PROBE_TEST_DATA"]) / "kvv"
    assert len(probes_of(prompt_tokens=[folder])) == 44
    assert len(probes_of(schemas=[folder / "validator_cases"])) == 2 * 186  # As many as KVV selects.
