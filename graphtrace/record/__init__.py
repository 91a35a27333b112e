"""The recorder, which runs inside the training process."""
