"""Laws for vectors: one coefficient for all components, and the pressure taken out."""
