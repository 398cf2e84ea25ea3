"""Rows that follow a series from each sample to the next: for maps, and for driving noise."""
