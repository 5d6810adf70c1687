"""Notices swapped or requantised weights from the first tokens of tiny prompts. Nothing here does I/O."""
