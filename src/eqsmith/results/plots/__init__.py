"""Figures of a result. Importing this package imports matplotlib."""

from eqsmith.results.plots.figures import KINDS, draw, new_figure
from eqsmith.results.plots.panels import PANELS
from eqsmith.results.plots.subject import Subject

__all__ = ["KINDS", "PANELS", "Subject", "draw", "new_figure"]
