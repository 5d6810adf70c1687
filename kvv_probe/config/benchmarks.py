"""Settings for sampled benchmarks."""

from kvv_probe.config.files import Section


class BenchmarkSchedule(Section):
    pass
