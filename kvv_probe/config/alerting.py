"""Where notifications go."""

from kvv_probe.config.files import Section


class Alerting(Section):
    pass
