from random import Random

from kvv_probe.config.settings import Settings
from kvv_probe.daemon.rehearsal import Rehearsal, imagined
from kvv_probe.drift.incident import Kind
from tests.support.probing import endpoint, make_target

MINUTE, HOUR, DAY = 60, 3600, 86400
SETTINGS = Settings(endpoints=[endpoint()])


def rehearse(**fields):
    return Rehearsal(make_target(**fields), SETTINGS, Random(0))


def healthy(probe, now):
    return imagined(probe)


def failing(signal, reason, rate=1, *, where=lambda probe: True, otherwise=healthy):
    rng = Random(2)

    def world(probe, now):
        if signal in (None, probe.signal) and where(probe) and rng.random() < rate:
            return imagined(probe, reason)
        return otherwise(probe, now)

    return world


def regressions(incidents):
    return [incident for incident in incidents if incident.kind is Kind.REGRESSION]


def signals_of(incident):
    return {symptom.signal for symptom in incident.symptoms}
