"""From segments to processes, and from processes to runs."""
