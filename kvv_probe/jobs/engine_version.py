"""Records changes of a self-hosted engine's version."""

from kvv_probe.catalog.lookup import ask
from kvv_probe.config.secrets import redact
from kvv_probe.jobs.context import JobContext
from kvv_probe.jobs.job import Job, Outcome

EVERY_INTERVALS = 15
SILENT_EVERY_INTERVALS = 1440  # For a host that has never told.


def engine_version_jobs(context: JobContext) -> list[Job]:
    stack = context.target.stack
    is_wanted = context.target.endpoint.fingerprint and not (stack.is_hosted or stack.gateway)
    return [EngineVersionJob(context)] if is_wanted else []


class EngineVersionJob(Job):
    name = "engine version"

    def __init__(self, context: JobContext) -> None:
        super().__init__(context)
        engines = context.target.stack.layers or context.target.catalog.engines.values()
        self._routes = list(dict.fromkeys(engine.version for engine in engines if engine.version))

    async def step(self) -> Outcome:
        drift, sender, routes = self.context.drift, self.context.sender, self._routes
        usual_wait = EVERY_INTERVALS * self.interval
        if drift.is_down or sender.retry_after.seconds_left:
            return Outcome(usual_wait)
        for route in routes:
            version = await ask(sender.client, route)
            if version and isinstance(version, str) and version.isprintable():
                routes.insert(0, routes.pop(routes.index(route)))  # Ask there first from now on.
                return Outcome(usual_wait, identities={self.name: redact(version)[:100]})
        has_told = self.name in drift.state.identities
        return Outcome(usual_wait if has_told else SILENT_EVERY_INTERVALS * self.interval)
