"""Fitting a sparse model."""
