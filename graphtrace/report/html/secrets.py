"""The masker, under the name by which the report imports it."""

from graphtrace.masking import Secrets

__all__ = ["Secrets"]
