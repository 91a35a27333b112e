"""Collectives that cannot match, or that nothing waits for."""
