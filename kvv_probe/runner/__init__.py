"""Runs one probe against one endpoint, and says what it showed."""
