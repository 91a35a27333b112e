"""Following a job that is running: each read takes only what is new, and what is kept is bounded."""
