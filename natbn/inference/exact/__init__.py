"""Exact answers, and their cost."""
