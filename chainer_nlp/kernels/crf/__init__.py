"""Kernels for chain CRFs of any order. `lattice` defines the model and the shapes that they share."""
