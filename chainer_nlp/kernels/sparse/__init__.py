"""From text to sparse observations, and from those and their weights to a CRF's tables."""
