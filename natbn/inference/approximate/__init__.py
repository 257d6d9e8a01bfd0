"""Estimates with honest errors, for questions whose junction tree does not fit."""
