"""Pocket CRF: template CRFs of any order."""
