"""Giving profiles to the ranks of a trace, and their calls to its graphs."""
