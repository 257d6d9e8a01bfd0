"""Choosing the bins of numeric columns."""
