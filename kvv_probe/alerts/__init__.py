"""Pages: what they say, and how they reach their receivers."""
