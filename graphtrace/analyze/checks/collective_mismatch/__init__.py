"""`collective-mismatch`, by three kinds of evidence."""
