"""Coefficients that are unknown functions of time, place or a field."""
