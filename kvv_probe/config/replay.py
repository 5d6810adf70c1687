"""Settings for sampling the user's own traffic."""

from kvv_probe.config.files import Section


class ReplaySchedule(Section):
    pass
