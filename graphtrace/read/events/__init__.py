"""The recorder's events, from the log's batches and from journals."""
