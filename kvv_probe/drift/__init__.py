"""Baselines, detectors and incidents. All pure: time and randomness are passed in."""
