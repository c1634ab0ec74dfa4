"""The layers of the networks, forwards and backwards."""
