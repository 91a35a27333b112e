"""The recorded facts on where each rank stood when its record ended, and for whom it waited."""
