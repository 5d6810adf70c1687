"""vLLM with its engine core replaced."""
