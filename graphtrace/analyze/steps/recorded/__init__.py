"""Steps from what was recorded: `graphtrace.step()`, optimizer steps and loader fetches."""
