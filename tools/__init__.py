"""Scripts that maintain the checkout."""
