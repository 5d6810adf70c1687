"""Schedule, budget, reload and shutdown: the one place that ties the rest together."""
