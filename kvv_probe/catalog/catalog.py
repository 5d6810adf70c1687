"""Every profile and probe: the shipped ones, the user's, and KVV's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from kvv_probe.catalog import kvv
from kvv_probe.catalog.format import Profile
from kvv_probe.catalog.pack import read_pack
from kvv_probe.catalog.probe import Probe
from kvv_probe.config.files import Document, read_yaml, suggest
from kvv_probe.config.settings import Settings
from kvv_probe.errors import InputError
from kvv_probe.wire.request import merge

FALLBACK_PROFILE = "generic"
_PACKAGE = Path(__file__).parents[1]
# The wheel carries the folder inside the package; a checkout has it beside.
SHIPPED = _PACKAGE / "probes" if (_PACKAGE / "probes").is_dir() else _PACKAGE.parent / "probes"


@dataclass(frozen=True)
class Catalog:
    profiles: dict[str, Profile]
    probes: dict[str, Probe]

    @property
    def suites(self) -> list[str]:
        return list(dict.fromkeys(probe.suite for probe in self.probes.values()))

    @property
    def promises(self) -> list[str]:
        return sorted({name for profile in self.profiles.values() for name in profile.promises})

    def profile_for(self, model: str) -> Profile:
        matches = [
            (len(part), name)
            for name, profile in self.profiles.items()
            for part in profile.models
            if part.lower() in model.lower()
        ]
        return self.profiles[max(matches)[1] if matches else FALLBACK_PROFILE]

    def extended(self, paths: Iterable[Path], *, vet: bool = True) -> "Catalog":
        documents = [read_yaml(file) for path in paths for file in _yaml_files(path)]
        catalog = Catalog(
            _with_profiles(self.profiles, [d for d in documents if "profile" in d.data]), dict(self.probes)
        )
        values = {
            name: value for profile in catalog.profiles.values() for name, value in profile.values.items()
        }
        for document in documents:
            if "profile" not in document.data:
                probes = read_pack(document, profile_values=values, promises=catalog.promises, vet=vet)
                catalog.add(probes, document.path)
        return catalog

    def add(self, probes: Iterable[Probe], origin: Path | str) -> None:
        for probe in probes:
            if self.probes.setdefault(probe.id, probe) is not probe:
                raise InputError(f"{origin}: probe {probe.id} is defined twice; give each its own id")


@cache
def shipped_catalog() -> Catalog:
    return Catalog({}, {}).extended([SHIPPED], vet=False)


def load_catalog(settings: Settings) -> Catalog:
    catalog = shipped_catalog().extended(settings.packs)
    for place, probes in kvv.read_cases(settings.kvv_cases):
        catalog.add(probes, place)
    return catalog


def _yaml_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    # Hidden names cover editors' droppings, and the `..data` folders of a Kubernetes volume.
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in (".yaml", ".yml")
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not files:
        raise InputError(f"{path}: holds no .yaml file; add a pack, or remove the folder from `packs`")
    return files


def _with_profiles(known: dict[str, Profile], documents: Sequence[Document]) -> dict[str, Profile]:
    profiles = dict(known)
    waiting = [(document, document.parse(Profile)) for document in documents]
    while waiting:
        ready = [(document, own) for document, own in waiting if own.extends in (None, *profiles)]
        if not ready:
            document, own = waiting[0]
            raise document.error(
                ["extends"],
                f"no profile {own.extends!r} to extend; {suggest(own.extends or '', list(profiles))}",
            )
        for document, own in ready:
            if own.profile in profiles:
                raise document.error(
                    ["profile"], f"profile {own.profile} exists; pick another name, and extend it"
                )
            base = profiles[own.extends].model_dump(exclude={"models"}) if own.extends else {}
            profiles[own.profile] = Profile.model_validate(merge(base, own.model_dump(exclude_unset=True)))
            waiting.remove((document, own))
    return profiles
