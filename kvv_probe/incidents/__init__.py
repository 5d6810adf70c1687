"""Incidents: which symptoms belong together, and the events of their life cycle."""
