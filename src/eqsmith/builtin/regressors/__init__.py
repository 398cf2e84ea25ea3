"""Regressors that ship with eqsmith."""
