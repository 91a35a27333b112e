"""From one run's processes to the model."""
