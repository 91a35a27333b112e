"""From paths to streams of text."""
