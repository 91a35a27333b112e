"""Masking secrets in what is made for sharing. docs/sharing.md says what counts as one."""

from graphtrace.masking.from_trace import learn_from_ranks, secrets_of
from graphtrace.masking.secrets import MASK, Secrets

__all__ = ["MASK", "Secrets", "learn_from_ranks", "secrets_of"]
