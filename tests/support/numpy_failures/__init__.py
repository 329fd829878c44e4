"""NumPy's own tests that fail for what is left out: a pattern of their ids, and the reason."""
