"""Users' own packs, profiles and overrides."""

from random import Random

import pytest

from kvv_probe.catalog.catalog import shipped_catalog
from kvv_probe.errors import InputError
from kvv_probe.vocabulary import Reason, Signal
from kvv_probe.wire.protocols.chat import encode
from tests.runner.scripted import SAY_HI, target_with
from tests.support.probing import make_target

PACK = """\
suite: mine
probes:
  - id: order
    tools:
      - name: find
        parameters: {type: object, properties: {id: {type: integer}}}
    prompt: Find order <<number>>.
    expect:
      calls: [{name: find, arguments: {id: <<number>>}}]
"""


def first_request(target):
    probe = target.probes[0]
    return encode(probe.request(probe.draw(Random(0))[0], []))


def test_a_short_pack_makes_a_streamed_and_an_unstreamed_probe(tmp_path):
    (tmp_path / "mine.yaml").write_text(PACK.replace("\n", "\r\n"), encoding="utf-8-sig")
    (tmp_path / ".mine.swp.yaml").write_text("[")
    plain, streamed = make_target(packs=[tmp_path], suites=["mine"]).probes
    [step] = plain.draw(Random(0))
    assert (plain.id, streamed.id, plain.signal) == (
        "mine.order.plain",
        "mine.order.stream",
        Signal.TOOL_CALL_ACCURACY,
    )
    assert step.prompt == f"Find order {step.expect.calls[0].arguments['id']:d}."


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("prompt:", "promt:", ":7: probe order: promt: unknown key; did you mean prompt?"),
        ("calls:", "call:", ":9: probe order: expect.call: unknown key; did you mean calls?"),
        (
            "order <<number>>",
            "order <<nunber>>",
            ":3: probe order: <<nunber>> is unknown; did you mean number?",
        ),
        (
            "{name: find,",
            "{name: fond,",
            ":3: probe order: expects a call to fond, which is not among its tools",
        ),
        (
            "type: integer",
            "type: int",
            ":3: probe order: tool find: not a valid JSON Schema at $.properties.id",
        ),
        ("type: integer", "type: string", ":3: probe order: the expected arguments break the schema at $.id"),
        ("type: integer", "$ref: 'other.json'", ":3: probe order: tool find: $ref other.json is remote"),
        ("type: integer", "pattern: '('", ":3: probe order: tool find: bad pattern"),
        ("    prompt: Find order <<number>>.\n", "", ":3: probe order: give a prompt"),
        ("id: order", "id: order\n    needs: [tols]", ":3: probe order: needs: no profile mentions 'tols'"),
        ("id: order", "id: order\n    id: again", ":4: not valid YAML: id appears twice"),
        ("    tools:", "\ttools:", ":4: not valid YAML"),
        ("probes:", "probes:\n  - {id: order, prompt: hi}", ": probe mine.order.plain is defined twice"),
        ("suite: mine", "version https://git-lfs.github.com/spec/v1", ": a Git LFS pointer"),
    ],
)
def test_a_broken_pack_is_refused_with_its_place_and_cause(tmp_path, old, new, message):
    path = tmp_path / "mine.yaml"
    path.write_text(PACK.replace(old, new))
    with pytest.raises(InputError) as raised:
        shipped_catalog().extended([path])
    assert str(raised.value).startswith(f"{path}{message}")


def test_a_profile_extends_ours_and_is_found_by_model_name(tmp_path):
    (tmp_path / "p.yaml").write_text(
        "profile: tuned\nextends: kimi-k3\nmodels: [kimi-k3-tuned]\npromises: {tools: false}"
    )
    target = make_target(packs=[tmp_path], model="acme/Kimi-K3-Tuned")
    assert target.profile.profile == "tuned"
    assert target.promises == make_target().promises - {"tools"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "profile: a\nextends: kimi-k33",
            r"p.yaml:2: no profile 'kimi-k33' to extend; did you mean kimi-k3\?",
        ),
        ("profile: a\nextends: a", "p.yaml:2: no profile 'a' to extend"),
        ("profile: generic", "p.yaml:1: profile generic exists"),
    ],
)
def test_a_broken_profile_is_refused(tmp_path, text, message):
    (tmp_path / "p.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        shipped_catalog().extended([tmp_path])


def test_what_is_not_promised_or_is_waived_is_skipped(tmp_path):
    probes = [SAY_HI, SAY_HI | {"needs": ["tools"]}, SAY_HI]
    target = target_with(tmp_path, *probes, promises={"tools": False}, probes={"mine.p2": {"skip": True}})
    assert [probe.id for probe in target.probes] == ["mine.p0.plain"]
    assert [reason for _, reason in target.selection.skipped] == [Reason.NOT_PROMISED, Reason.WAIVED]


def test_later_overrides_win_key_by_key(tmp_path):
    overrides = {"mine.*": {"max_tokens": 9, "request": {"seed": 1}}, "mine.p0": {"max_tokens": 99}}
    request = first_request(target_with(tmp_path, SAY_HI, probes=overrides))
    assert (request["max_tokens"], request["seed"]) == (99, 1)


@pytest.mark.parametrize(
    ("mode", "fields"),
    [
        ("kimi", {"thinking": {"type": "enabled", "keep": "all", "effort": "low"}}),
        (
            "opensource",
            {"chat_template_kwargs": {"thinking": True, "preserve_thinking": True, "thinking_effort": "low"}},
        ),
        ("openrouter", {"reasoning": {"effort": "low"}}),
        ("none", {}),
    ],
)
def test_each_think_mode_has_its_spelling(tmp_path, mode, fields):
    request = first_request(target_with(tmp_path, SAY_HI, think_mode=mode))
    assert request == {"messages": [], "stream": False, "max_tokens": 2048, **fields}
