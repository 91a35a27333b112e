"""Hangs, deaths and crashes."""
