"""Turns config entries into the targets to probe. `sources` lists the ways."""
