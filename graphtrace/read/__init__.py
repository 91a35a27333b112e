"""Files in, model out: find, decode, split into records, build."""
