"""Matrix products in several precisions: packed matrices, and the tile of registers that multiplies by them."""
