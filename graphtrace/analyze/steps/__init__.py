"""Cutting one rank's order into steps."""
