"""Which probe runs next and when, within a budget. Time is passed in."""
