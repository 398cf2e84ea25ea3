"""Third stage: tables to grids."""
