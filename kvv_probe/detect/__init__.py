"""Pure tests of whether a rate, a count or a measurement has changed."""
