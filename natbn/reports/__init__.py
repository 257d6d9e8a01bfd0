"""One HTML page about a model, for readers who have no Python."""
