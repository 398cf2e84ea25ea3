"""From samples to regression columns."""
