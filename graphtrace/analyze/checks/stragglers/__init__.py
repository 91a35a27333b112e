"""Ranks that keep the others waiting."""
