"""The answer to a search: printed, exported, saved, plotted and simulated."""

from eqsmith.results.result import Result, load

__all__ = ["Result", "load"]
