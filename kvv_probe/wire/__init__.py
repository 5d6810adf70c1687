"""The chat-completions protocol: requests out, one normalised Reply back. Only `client` does I/O."""
