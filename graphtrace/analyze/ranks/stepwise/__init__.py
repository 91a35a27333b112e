"""Orders whose steps were recorded, compared step k against step k."""
