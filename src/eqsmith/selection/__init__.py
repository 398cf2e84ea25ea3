"""Choosing among fitted models, and saying how far to trust the choice."""
