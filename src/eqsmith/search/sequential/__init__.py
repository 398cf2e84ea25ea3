"""Approaches for series that are no smooth curves: maps, and fields that noise drives."""
