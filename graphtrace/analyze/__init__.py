"""From the model to findings."""
