"""Greedy search and beam search."""
