"""Fourth stage: grids, one for each run, whose dimensions are all axes."""
