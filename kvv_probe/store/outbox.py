"""Notifications that have yet to be delivered."""

SCHEMA = ""
