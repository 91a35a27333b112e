"""`collective-mismatch`, from the recorded calls. Without those, from what the graphs hold, in three ways."""
