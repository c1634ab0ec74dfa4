"""Matrix products: packed matrices, and the tile of registers that multiplies by them."""
