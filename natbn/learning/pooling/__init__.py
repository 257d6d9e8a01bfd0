"""Many small networks that predict one class together."""
