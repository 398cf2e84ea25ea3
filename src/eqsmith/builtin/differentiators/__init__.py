"""Differentiators that ship with eqsmith."""
