"""First stage: a file to a table, a Dataset or named arrays."""
