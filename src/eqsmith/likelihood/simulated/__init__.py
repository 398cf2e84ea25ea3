"""Confront a model with data by simulating it over whole runs."""
