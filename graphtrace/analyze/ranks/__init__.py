"""Lining up the orders of several ranks."""
