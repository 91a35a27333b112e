"""Facts that several checks draw from the analysis."""
