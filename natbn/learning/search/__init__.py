"""The searches for a graph, and what they share."""
