"""Profiles and packs, from YAML to probes that are ready to draw."""
