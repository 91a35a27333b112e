"""From one log's text to segments, one for each process."""
