"""Files, arrays and tables, brought to one validated form."""

from eqsmith.data.observations import Observations, Run
from eqsmith.data.options import ReadOptions
from eqsmith.data.reading import read, read_state, to_dataset

__all__ = ["Observations", "ReadOptions", "Run", "read", "read_state", "to_dataset"]
