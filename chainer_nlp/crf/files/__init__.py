"""Column files: training data, keys and results."""
