"""One SQLite file. Each module owns its tables, as plain functions over a connection."""
