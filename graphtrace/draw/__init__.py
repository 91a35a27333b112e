"""Kernel and fusion pictures."""
