"""The optimisers' passes over the weights."""
