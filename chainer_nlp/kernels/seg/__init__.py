"""Word segmentation: finding a dictionary's words, and a whole line in one trip."""
