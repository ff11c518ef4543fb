"""Each formula, once, on numpy arrays."""
