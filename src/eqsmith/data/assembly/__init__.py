"""Last stage: grids to validated observations."""
