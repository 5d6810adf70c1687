"""Feeds one endpoint's results to its detectors. All pure: time and randomness are passed in."""
