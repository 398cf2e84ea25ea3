"""Evolution of the terms themselves, as trees with fitted constants."""
