"""What `check`, `bench` and `replay` share: a worker pool, a give-up rule and a resumable log."""
