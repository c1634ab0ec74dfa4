"""The ways of describing features. Each turns its input into cells for the sparse model."""
