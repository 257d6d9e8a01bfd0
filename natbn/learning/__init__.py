"""Whole networks: `learn`, `fit` and `compress`."""
