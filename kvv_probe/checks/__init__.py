"""Pure functions in literal tables: exchanges in, findings out."""
