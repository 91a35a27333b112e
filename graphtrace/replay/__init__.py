"""Standalone scripts and benchmarks. Only a child process imports torch."""
