"""An endpoint together with its profile, and the probes that follow from the two."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from kvv_probe.catalog.catalog import Catalog
from kvv_probe.catalog.draw import DRAWN_KINDS, kind_of
from kvv_probe.catalog.format import Lane, Profile
from kvv_probe.catalog.probe import Probe, Voice
from kvv_probe.checks.case import Standard
from kvv_probe.config.endpoint import Endpoint, ProbeOverride, ThinkMode
from kvv_probe.config.files import suggest
from kvv_probe.config.settings import Settings
from kvv_probe.errors import InputError
from kvv_probe.vocabulary import Reason, Signal

MOONSHOT_DOMAINS = ("moonshot.ai", "moonshot.cn", "kimi.ai", "kimi.com")
THINKING_CONTROLS = frozenset({"thinking_effort", "thinking_off"})
# Room for the question and the answer beside a long prompt's filler.
CONTEXT_MARGIN = 4000
# The settings that decide which probes an endpoint gets, besides its profile and think mode.
_SELECTING_FIELDS = {"suites", "promises", "probes", "long_context", "extra_body"}


@dataclass(frozen=True, eq=False)
class Selection:
    probes: tuple[Probe, ...]
    skipped: tuple[tuple[Probe, Reason], ...]

    def only(self, is_wanted: Callable[[Probe], bool]) -> "Selection":
        skipped = tuple(pair for pair in self.skipped if is_wanted(pair[0]))
        return Selection(tuple(filter(is_wanted, self.probes)), skipped)


@dataclass(frozen=True)
class Target:
    endpoint: Endpoint
    profile: Profile
    think_mode: ThinkMode
    promises: frozenset[str]
    selection: Selection
    provider_name: str | None = None
    budget_owner: str | None = None  # The config entry that it was expanded from.

    @property
    def name(self) -> str:
        return self.endpoint.name

    @property
    def probes(self) -> tuple[Probe, ...]:
        return self.selection.probes

    @property
    def floors(self) -> dict[Signal, float]:
        return {
            signal: floor
            for signal, floor in {**self.profile.floors, **self.endpoint.floors}.items()
            if floor
        }

    @property
    def standard(self) -> Standard:
        return Standard(
            markup=self.profile.markup,
            token_tolerance=self.profile.token_tolerance,
            usage_adds_up="usage_adds_up" in self.promises,
            provider=self.endpoint.provider,
            provider_name=self.provider_name,
        )

    @property
    def warnings(self) -> list[str]:
        if self.endpoint.is_openrouter and not self.endpoint.provider:
            return [f"{self.name}: the gateway is unpinned, so its results mix hosts; set `provider`"]
        return []


def resolve_targets(settings: Settings, catalog: Catalog) -> list[Target]:
    # Endpoints set up alike share one selection, so that a thousand of them cost little memory.
    selections: dict[tuple[str, ...], Selection] = {}
    targets = []
    for position, endpoint in enumerate(settings.endpoints):
        if mistake := _unknown_name(endpoint, catalog):
            key, problem = mistake
            raise InputError(
                f"{settings.place(['endpoints', position, key])}: endpoints[{position}].{key}: {problem}"
            )
        profile = (
            catalog.profiles[endpoint.profile] if endpoint.profile else catalog.profile_for(endpoint.model)
        )
        promises = frozenset(name for name, kept in (profile.promises | endpoint.promises).items() if kept)
        think_mode = endpoint.think_mode or _usual_think_mode(endpoint, promises)
        if think_mode is ThinkMode.NONE:
            promises -= THINKING_CONTROLS
        target = Target(endpoint, profile, think_mode, promises, Selection((), ()))
        alike = (profile.profile, think_mode, endpoint.model_dump_json(include=_SELECTING_FIELDS))
        if alike not in selections:
            selections[alike] = _select(target, catalog)
        if not selections[alike].probes:
            place = settings.place(["endpoints", position])
            raise InputError(
                f"{place}: every probe of {endpoint.name} is skipped; check its profile, suites and waivers"
            )
        targets.append(replace(target, selection=selections[alike]))
    return targets


def _unknown_name(endpoint: Endpoint, catalog: Catalog) -> tuple[str, str] | None:
    if endpoint.profile and endpoint.profile not in catalog.profiles:
        return (
            "profile",
            f"no profile {endpoint.profile!r}; {suggest(endpoint.profile, list(catalog.profiles))}",
        )
    for suite in endpoint.suites or ():
        if suite not in catalog.suites:
            return "suites", f"no suite {suite!r}; {suggest(suite, catalog.suites)}"
    for promise in endpoint.promises:
        if promise not in catalog.promises:
            return "promises", f"no promise {promise!r}; {suggest(promise, catalog.promises)}"
    for pattern in endpoint.probes:
        if not any(matches(probe_id, pattern) for probe_id in catalog.probes):
            return "probes", f"{pattern!r} matches no probe; `kvv-probe probes` lists them"
    return None


def matches(probe_id: str, pattern: str) -> bool:
    """A pattern is an id, a glob, or the leading parts of an id."""
    return fnmatchcase(probe_id, pattern) or fnmatchcase(probe_id, f"{pattern}.*")


def _usual_think_mode(endpoint: Endpoint, promises: frozenset[str]) -> ThinkMode:
    if "thinking" not in promises:
        return ThinkMode.NONE
    if endpoint.is_openrouter:
        return ThinkMode.OPENROUTER
    return (
        ThinkMode.KIMI
        if ".".join(endpoint.host.split(".")[-2:]) in MOONSHOT_DOMAINS
        else ThinkMode.OPENSOURCE
    )


def _select(target: Target, catalog: Catalog) -> Selection:
    endpoint, profile = target.endpoint, target.profile
    probes, skipped = [], []
    for template in catalog.probes.values():
        if endpoint.suites and template.suite not in endpoint.suites:
            continue
        for probe in _sized(template, endpoint.long_context.sizes, profile.context_tokens):
            override = _override(probe.id, endpoint)
            from_profile = {name for name in probe.open_names if kind_of(name) not in DRAWN_KINDS}
            promised = probe.needs <= target.promises and from_profile <= profile.values.keys()
            if not promised or target.think_mode not in probe.think_modes:
                skipped.append((probe, Reason.NOT_PROMISED))
            elif override.skip:
                skipped.append((probe, Reason.WAIVED))
            else:
                voice = Voice(
                    target.think_mode, "thinking_effort" in target.promises, override, endpoint.extra_body
                )
                values = {name: profile.values[name] for name in sorted(from_profile)} | probe.values
                probes.append(replace(probe, values=values, voice=voice))
    return Selection(tuple(probes), tuple(skipped))


def _sized(probe: Probe, sizes: Sequence[int], context_tokens: int) -> list[Probe]:
    if probe.lane is not Lane.SLOW:
        return [probe]
    filler = {size: min(size, context_tokens - CONTEXT_MARGIN) for size in sizes}
    return [
        replace(probe, id=f"{probe.id}.{size}", values=probe.values | {"context_size": tokens})
        for size, tokens in filler.items()
    ]


def _override(probe_id: str, endpoint: Endpoint) -> ProbeOverride:
    """Later patterns win, key by key."""
    fields = {}
    for pattern, override in endpoint.probes.items():
        if matches(probe_id, pattern):
            fields.update(override.model_dump(exclude_unset=True))
    return ProbeOverride(**fields)
