"""A typed Request goes out, and one normalised Reply comes back. Only `client` does I/O."""
