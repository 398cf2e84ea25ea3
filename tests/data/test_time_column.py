"""Which column is time, and what its cells mean."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from eqsmith.data import read
from eqsmith.errors import InputError
from eqsmith.model import Domain

N = np.arange(40)
T = N / 10
U = 8 * np.exp(-T / 4)
JITTERED = T + np.random.default_rng(0).uniform(0, 0.05, 40)


@pytest.fixture
def read_csv(tmp_path):
    def call(columns, **options):
        pd.DataFrame(columns).to_csv(tmp_path / "a.csv", index=False)
        return read(tmp_path / "a.csv", **options)

    return call


def times(data, run=0):
    return data.runs[run].axes[data.domain.time]


@pytest.mark.parametrize(
    ("columns", "time"),
    [
        ({"Frame": N, "Elapsed (s)": JITTERED, "u": U}, "Elapsed"),
        ({"Sample": N + 1, "Timestamp": 1.7e9 + T, "u": U}, "Timestamp"),
        ({"Frame no.": np.delete(np.arange(41), 7), "u": U, "time_s": T}, "time_s"),
        ({"u": U, "seconds": T}, "seconds"),
        ({"u": U[::-1], "ElapsedTime": T[::-1]}, "ElapsedTime"),
        ({"u": U, "Dauer [min]": T}, "Dauer"),
        ({"Scan": N, "Dauer [min]": JITTERED, "u": U}, "Dauer"),
        ({"n": N, "t": T, "u": U, "Timestamp": 1.7e9 + N // 10}, "t"),
        ({"Date": "2024-01-31", "Elapsed": T, "u": U}, "Elapsed"),
        ({"Frame": N, "T": T, "u": U}, "T"),
        ({"#": N, "u": U, "Elapsed Time [ms]": 100 * N}, "Elapsed_Time"),
        ({"Packet": N, "millis": 100 * N, "u": U}, "millis"),
        ({"Frame": 2 * N, "u": U, "Sample time": T}, "Sample_time"),
        ({"Frame": N, "u": U}, "Frame"),
    ],
    ids=lambda value: value if isinstance(value, str) else ",".join(value),
)
def test_a_clock_beats_a_counter_or_a_falling_column(read_csv, columns, time):
    assert read_csv(columns).domain == Domain(("u",), time)


def test_a_counter_is_left_out_with_a_note_unless_it_is_asked_for(read_csv):
    columns = {"Frame": N, "seconds": T, "u": U}
    assert "Left out Frame, which numbers the rows." in read_csv(columns).notes
    assert read_csv(columns, inputs="Frame").domain.fields == ("Frame", "u")


def test_measured_durations_are_not_clocks(read_csv):
    assert read_csv({"T": 80 * U, "seconds": T}).domain == Domain(("T",), "seconds")
    found = read_csv({"age": T, "period (s)": 9 - U, "hours": np.sin(3 * T)})
    assert found.domain == Domain(("period", "hours"), "age")


@pytest.mark.parametrize(
    "columns",
    [{"u": U, "tau": T}, {"u": 9 - U, "tau": T}, {"Frame": N, "tau": T, "u": U}, {"u": U, "v": -U}],
)
def test_two_readings_are_a_question(read_csv, columns):
    with pytest.raises(InputError, match=r"could be time, but .* option time"):
        read_csv(columns)


def test_parts_of_the_time_are_a_question():
    with pytest.raises(InputError, match="day, hour each tell a part"):
        read({"day": np.arange(72) // 24, "hour": np.arange(72) % 24, "u": np.arange(72) ** 2})


def two_parts(counts):
    return [f"{count // 60:02}:{count % 60:02}" for count in counts]


@pytest.mark.parametrize(
    ("label", "cells", "options", "step"),
    [
        ("time", two_parts(5 * N), {"clock": "mm:ss"}, 5),
        ("time", two_parts(5 * N), {"clock": "hh:mm"}, 300),
        ("time (mm:ss)", two_parts(5 * N), {}, 5),
        ("time [h]", two_parts(5 * N), {}, 300),
        ("time", two_parts((1380 + 5 * N) % 1440), {}, 300),
        ("time", [f"{cell}.0" for cell in two_parts(5 * N)], {}, 5),
        ("time", two_parts(3500 + 5 * N[:20]) + [f"1:{c}" for c in two_parts(5 * N[:20])], {}, 5),
        ("time", [cell.replace(":", "") for cell in two_parts(540 + 10 * N)], {}, 600),
        ("time", [cell.replace(":", "") for cell in two_parts((300 + 60 * N) % 1440)], {}, 3600),
        ("time", [int(cell.replace(":", "")) for cell in two_parts(540 + 10 * N)], {}, 600),
        ("time", ["09" + cell.replace(":", "") for cell in two_parts(15 * N)], {}, 15),
        ("time", [f"{900 + 10 * n:04}" for n in N], {}, 10),
        ("time", [f"{900 + n:04}" for n in N], {"clock": "number"}, 1),
        ("time", 900 + N, {}, 1),
    ],
)
def test_clock_times(read_csv, label, cells, options, step):
    found = read_csv({label: cells, "u": U}, time_unit="s", **options)
    assert_allclose(np.diff(times(found)), [step] * 39)


@pytest.mark.parametrize(
    "cells", [two_parts(N), two_parts(600 + 60 * N), [f"{100 * n:04}" for n in N[:20]]]
)
def test_a_stopwatch_is_not_taken_for_hours(read_csv, cells):
    with pytest.raises(InputError, match="option clock"):
        read_csv({"time": cells, "u": U[: len(cells)]})


def test_a_sampling_schedule_is_not_a_clock():
    t = [0, 10, 20, 30, 40, 50, 100, 150, 200]
    assert_array_equal(times(read({"t": t, "u": U[:9]})), t)


@pytest.mark.parametrize("rate", [13, 45, 100])
@pytest.mark.parametrize("rounded", [np.round, np.floor])
@pytest.mark.parametrize("noise", [0, 0.02])
def test_stamps_that_repeat_by_rounding(rate, rounded, noise):
    t = np.delete(np.arange(900) / rate, slice(400, 500))
    u = np.sin(2 * t) + np.random.default_rng(0).normal(0, noise, len(t))
    found = read({"t": rounded(10 * t + 1e-9) / 10, "u": u})
    assert_allclose(times(found), t, atol=0.5 / rate)
    assert_array_equal(found.runs[0].fields["u"], u)


def test_dates_that_repeat_by_rounding():
    dates = pd.date_range("2024-01-01", periods=40, freq="250ms").floor("s")
    assert_allclose(times(read({"date": dates, "u": U})), N / 4, atol=1e-6)


@pytest.mark.parametrize("offsets", [np.tile([0, 0.5, 1], 40), np.sin(np.arange(120) ** 2) / 99])
def test_replicates_are_not_rounded_stamps(offsets):
    table = {"t": T.repeat(3), "u": U.repeat(3) + offsets}
    with pytest.raises(InputError, match=r"in runs.*option clock"):
        read(table)
    assert_allclose(np.diff(times(read(table, clock="rounded"))), 1 / 30)


@pytest.mark.parametrize("unit", ["M", "Y"])
def test_months_and_years_of_numpy(unit):
    dates = np.datetime64("2000", unit) + N
    days = (dates.astype("M8[D]") - dates[0]).astype(float)
    assert_allclose(times(read({"date": dates, "u": U})), days, atol=0.5)
    grid = {"t": dates, "x": T[:5], "u": np.outer(U, T[:5])}
    assert_allclose(times(read(grid)), days, atol=0.5)


ZONED = pd.DataFrame({"when": pd.date_range("2024-01-01", periods=40, freq="h", tz="Asia/Tokyo")})


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame,
        lambda frame: frame.set_index("when"),
        lambda frame: frame.set_index("when").to_xarray(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow").set_index("when"),
        lambda frame: frame.astype({"when": str}),
        lambda frame: {"when": frame["when"], "u": U},
        read,
    ],
    ids=["column", "index", "xarray", "arrow", "arrow index", "text", "mapping", "read"],
)
def test_dates_in_options_are_in_the_zone_of_the_data(form):
    data = form(ZONED.assign(u=U))
    for start in ("2024-01-02", "2024-01-01T15:00Z"):
        found = read(data, ranges=f"when={start}..")
        assert (found.time_origin, found.units["when"]) == ("2023-12-31T15:00", "h")
        assert_array_equal(times(found), N[24:])


def test_a_range_needs_its_zone_where_the_data_have_several():
    dates = pd.date_range("2024-03-30", periods=40, freq="h", tz="Europe/Oslo").astype(str)
    with pytest.raises(InputError, match="several time zones"):
        read({"t": dates, "u": U}, ranges="t=2024-03-31..")


@pytest.mark.parametrize("kind", ["timestamp[s]", "date32[day]", "duration[ms]"])
def test_arrow_times(kind):
    days = pd.Series(pd.to_timedelta(N, "D"))
    column = days if "duration" in kind else days + pd.Timestamp("2024-01-01")
    found = read(pd.DataFrame({"t": column.astype(f"{kind}[pyarrow]"), "u": U}))
    assert found.units == {"t": "d"}
    assert_array_equal(times(found), N)
