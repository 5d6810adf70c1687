"""Small files that would expand to fill the memory."""

import json

import pytest

from kvv_probe.config.files import read_yaml
from kvv_probe.errors import InputError
from tests.runner.scripted import target_with, write_pack
from tests.support.probing import make_target

MILLION = "<<filler:1000000>>"


def doubling(step):
    return {"v0": 'say "hi"'} | {f"v{n + 1}": step(f"v{n}") for n in range(60)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"a: &a {'x' * 10**6}\nb: [{'*a, ' * 3000}]", ":2: over the limit of 16,000,000 characters"),
        (f"a: &a [{'x' * 10**6}]\nb: [{'*a, ' * 3000}]", ":2: over the limit of 16,000,000 characters"),
        (
            "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(900)),
            ":100: over the limit of 100 levels",
        ),
    ],
    ids=["string", "list", "depth"],
)
def test_aliases_count_in_full(tmp_path, text, message):
    (tmp_path / "big.yaml").write_text(text)
    with pytest.raises(InputError, match=f"big.yaml{message}"):
        read_yaml(tmp_path / "big.yaml")


@pytest.mark.parametrize(
    "probe",
    [
        {"prompt": "".join(f"<<filler{n}:1000000>>" for n in range(400))},
        {"prompt": MILLION * 400},
        {"prompt": "<<filler:100%>>" * 400, "lane": "slow"},
        {"prompt": MILLION, "steps": [{}] * 20},
        {"prompt": "".join(f"<<image{n}:{4000 + n}>>" for n in range(90))},
        {"prompt": "<<v60>>", "values": doubling(lambda name: f"<<{name}>><<{name}>>")},
        {"prompt": "<<v60>>", "values": doubling(lambda name: f"<<json:{name}>>")},
    ],
)
def test_a_probe_is_refused_by_its_expanded_size(tmp_path, probe):
    with pytest.raises(InputError, match=r"mine.yaml:4: probe p0: .* limit of 32,000,000 characters"):
        target_with(tmp_path, probe)


def test_a_pack_is_refused_by_the_sum_of_its_probes(tmp_path):
    with pytest.raises(InputError, match=r"mine.yaml:28: probe p12: .* limit of 64,000,000 characters"):
        target_with(tmp_path, *({"prompt": MILLION} for _ in range(400)))


def test_a_profile_cannot_inflate_a_probe(tmp_path):
    pack = write_pack(tmp_path, {"prompt": "<<greeting>>"})
    for name, greeting in (("a", MILLION * 400), ("b", "hi")):
        (tmp_path / f"{name}.yaml").write_text(
            json.dumps({"profile": name, "values": {"greeting": greeting}})
        )
    with pytest.raises(InputError, match=r"a.yaml:1: values: in probe mine.p0.plain: .* limit"):
        make_target(packs=[pack.parent])


def test_a_prompt_of_a_million_tokens_is_allowed(tmp_path):
    assert len(target_with(tmp_path, {"prompt": MILLION}).probes) == 1
