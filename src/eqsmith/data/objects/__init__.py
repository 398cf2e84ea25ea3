"""Second stage: Datasets and named arrays to tables or grids."""
