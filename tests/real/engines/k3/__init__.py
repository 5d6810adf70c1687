"""A stand-in for the files that come with K3's weights."""
