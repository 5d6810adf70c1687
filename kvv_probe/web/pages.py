"""The status site: each handler gathers what its template shows."""

import math
import sqlite3
from collections import Counter
from contextlib import suppress

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from kvv_probe.alerts.cause import stored_cause
from kvv_probe.alerts.page import runbook_section
from kvv_probe.daemon.fleet import Fleet
from kvv_probe.incidents.incident import Incident
from kvv_probe.store import evidence, incidents
from kvv_probe.views.status import EndpointStatus, Health
from kvv_probe.vocabulary import Severity, Signal
from kvv_probe.web.access import DAEMON, may_see_evidence, require_token, visible_incident, visible_status
from kvv_probe.web.charts import trends
from kvv_probe.web.exchanges import contrast
from kvv_probe.web.render import render
from kvv_probe.web.runbook import runbook_html

ENDPOINTS_PER_PAGE = 25
INCIDENTS_SHOWN = 8
FAILURES_SHOWN = 10
CONTRASTS_SHOWN = 3


@web.middleware
async def explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except sqlite3.Error as error:
        problem: web.HTTPError = web.HTTPServiceUnavailable(text=f"The database cannot be read: {error}.")
    except (web.HTTPUnauthorized, web.HTTPNotFound, web.HTTPServiceUnavailable) as error:
        problem = error
    response = render(request, "error", http_status=problem.status, problem=problem)
    if challenge := problem.headers.get(hdrs.WWW_AUTHENTICATE):
        response.headers[hdrs.WWW_AUTHENTICATE] = challenge
    return response


async def overview(request: web.Request) -> web.Response:
    fleet, unlocked = _fleet(request), may_see_evidence(request)
    workers = dict(fleet.workers)  # A reload may remove one while we wait.
    statuses = sorted((each for each in await fleet.status() if each.name in workers), key=_worst_first)
    search = request.query.get("q", "").strip()
    found = [each for each in statuses if search.lower() in f"{each.name} {each.model} {each.health}".lower()]
    pages = max(1, math.ceil(len(found) / ENDPOINTS_PER_PAGE))
    page = min(max(_page_number(request), 1), pages)
    shown = found[(page - 1) * ENDPOINTS_PER_PAGE : page * ENDPOINTS_PER_PAGE]
    ongoing = sorted((incident for each in statuses for incident in each.incidents), key=_gravest_first)
    return render(
        request,
        "overview",
        census=Counter(each.health for each in statuses),
        endpoints=[visible_status(each, unlocked) for each in shown],
        trends=trends((workers[each.name] for each in shown), fleet.setup.settings.interval),
        search=search,
        page=page,
        pages=pages,
        ongoing=[visible_incident(each, unlocked) for each in ongoing[:INCIDENTS_SHOWN]],
        ongoing_count=len(ongoing),
        closed=[visible_incident(each, unlocked) for each in await _closed(fleet, len(ongoing))],
        interval=fleet.setup.settings.interval,
        store_is_healthy=fleet.services.store.healthy,
    )


async def endpoint(request: web.Request) -> web.Response:
    fleet, unlocked, name = _fleet(request), may_see_evidence(request), request.match_info["name"]
    if not (worker := fleet.workers.get(name)):
        raise web.HTTPNotFound(text="No endpoint of that name is watched here.")
    status = visible_status(worker.status(), unlocked)
    signal = next((each for each in Signal if each == request.query.get("signal")), None)
    return render(
        request,
        "endpoint",
        endpoint=status,
        trends=trends([worker], fleet.setup.settings.interval),
        closed=[
            visible_incident(each, unlocked) for each in await _closed(fleet, len(status.incidents), name)
        ],
        signal=signal,
        failures=await fleet.services.store.run(
            lambda db: evidence.latest_failures(db, name, signal, FAILURES_SHOWN)
        ),
    )


async def incident(request: web.Request) -> web.Response:
    fleet, incident_id = _fleet(request), request.match_info["id"]
    require_token(request)
    store, workers = fleet.services.store, fleet.workers.values()
    # An alert links here even if its incident could not be stored, so open ones come from memory.
    ongoing = (each for worker in workers for each in worker.events.open_incidents if each.id == incident_id)
    found = next(ongoing, None) or await store.run(lambda db: incidents.find(db, incident_id))
    if not found:
        raise web.HTTPNotFound(text="No such incident. It may have expired, or belong to another replica.")
    failures = await store.run(lambda db: evidence.of_incident(db, incident_id))
    varied = list({each.probe: each for each in failures}.values())[:CONTRASTS_SHOWN]
    cause = await store.run(lambda db: stored_cause(db, found))
    return render(
        request,
        "incident",
        incident=found,
        cause=cause,
        runbook_section=runbook_section(found, cause),
        contrasts=await store.run(lambda db: [contrast(db, each) for each in varied]),
        other_failures=[each for each in failures if each not in varied],
    )


async def failure(request: web.Request) -> web.Response:
    store = _fleet(request).services.store
    require_token(request)
    if not (found := await store.run(lambda db: evidence.failure(db, int(request.match_info["id"])))):
        raise web.HTTPNotFound(text="That exchange is not kept. Newer failures may have replaced it.")
    return render(request, "failure", contrast=await store.run(lambda db: contrast(db, found)))


async def runbook(request: web.Request) -> web.Response:
    return render(request, "runbook", runbook=runbook_html())


async def sign_in(request: web.Request) -> web.Response:
    """Once challenged at the top level, a browser sends the token with every page."""
    _fleet(request)
    require_token(request)
    raise web.HTTPSeeOther("./")


def _fleet(request: web.Request) -> Fleet:
    if not (fleet := request.app[DAEMON].fleet):
        raise web.HTTPServiceUnavailable(text="kvv-probe is not probing. Its log says why.")
    return fleet


async def _closed(fleet: Fleet, still_open: int, target: str | None = None) -> list[Incident]:
    """Closed incidents. If the database cannot be read, the page still shows the present state."""
    with suppress(sqlite3.Error):
        latest = await fleet.services.store.run(
            lambda db: incidents.latest(db, still_open + INCIDENTS_SHOWN, target)
        )
        return [each for each in latest if each.closed_at][:INCIDENTS_SHOWN]
    return []


def _page_number(request: web.Request) -> int:
    try:
        return int(request.query.get("page", 1))
    except ValueError:
        return 1


def _worst_first(status: EndpointStatus) -> tuple[int, bool, int, str]:
    return list(Health).index(status.health), not status.budget.exhausted, -len(status.incidents), status.name


def _gravest_first(incident: Incident) -> tuple[int, float]:
    return -list(Severity).index(incident.severity), -incident.opened_at
