"""Fitness functions that ship with eqsmith."""
