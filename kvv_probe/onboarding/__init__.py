"""Looks at a new endpoint, and writes a config for it."""
