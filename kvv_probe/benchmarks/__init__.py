"""Benchmarks: data sets, prompts and scorers, and results from harnesses that run elsewhere."""
