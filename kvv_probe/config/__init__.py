"""Settings, and the reading of every file that a user writes."""
