"""Hooks, contracts and the registry."""
