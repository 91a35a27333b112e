"""The recorded collectives of all ranks, matched by group and number; sends with receives."""
