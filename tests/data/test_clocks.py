import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from eqsmith.data import read

DATES = pd.date_range("2024-01-25", periods=40)
T = np.arange(40.0)
Y = np.sin(T / 5)


@pytest.mark.parametrize(
    "columns",
    [
        {"day": DATES.strftime("%Y%m%d").astype(int)},
        {"time": DATES.strftime("%Y%m%d%H%M").astype(float)},
        {"Date": 45316 + T},
        {"Year": DATES.year, "Month": DATES.month, "Day": DATES.day},
    ],
    ids=["digits", "digits with a clock", "spreadsheet", "parts"],
)
def test_dates_written_as_numbers(columns):
    data = read(pd.DataFrame({**columns, "y": Y}))
    assert data.domain.fields == ("y",)
    assert data.time_origin == "2024-01-25"
    assert_array_equal(data.runs[0].axes[data.domain.time], T)


@pytest.mark.parametrize("times", [45316 + T, 2.0240125e7 + T, 1.7e9 + 60 * T, 200001 + T[:12]])
def test_large_times_that_are_not_dates(times):
    data = read(pd.DataFrame({"t": times, "y": np.sin(times)}))
    assert data.time_origin is None
    assert_array_equal(data.runs[0].axes["t"], times)


@pytest.mark.parametrize("offset", [0, 0.3])
@pytest.mark.parametrize("way", [1, -1])
def test_a_clock_that_starts_again_begins_a_run(offset, way):
    table = pd.DataFrame({"t": [*T, *T[:20] + offset], "y": [*Y, *-2 * Y[:20] + 1]})[::way]
    first, second = read(table).runs[::way]
    assert_array_equal(first.fields["y"], Y)
    assert_allclose(second.axes["t"], T[:20] + offset)


@pytest.mark.parametrize("rows", [np.r_[:25, 15:40], np.r_[20:40, :20]], ids=["overlap", "swap"])
def test_pieces_of_one_series_stay_one(rows):
    (run,) = read(pd.DataFrame({"t": T[rows], "y": Y[rows]})).runs
    assert_array_equal(run.fields["y"], Y)


def test_a_second_clock_gets_no_equation():
    table = pd.DataFrame({"date": DATES, "elapsed (h)": 24 * T, "T": 20 + T**2, "y": Y})
    assert read(table).domain.fields == ("T", "y")
    assert read(table, fields="elapsed,y").domain.fields == ("elapsed", "y")
