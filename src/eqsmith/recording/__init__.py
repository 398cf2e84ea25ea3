"""Recognise the flaws that instruments, loggers and solvers leave in data, and take them out."""

from eqsmith.recording.origin import Origin
from eqsmith.recording.repairs import repair, repair_with_sources

__all__ = ["Origin", "repair", "repair_with_sources"]
