import numpy as np
import pytest

from eqsmith.data import Observations, Run
from eqsmith.model import Domain
from eqsmith.results import Result, load
from eqsmith.results.preview import MOST_GRIDS, MOST_VALUES

SERIES = Domain(("y",), "t")


class Lazy:
    """An array that counts the values read from it."""

    def __init__(self, shape):
        self.shape, self.read = shape, 0

    def __getitem__(self, index):
        values = np.broadcast_to(1.0, self.shape)[index]
        self.read += values.size
        return values


def test_lazy_data_are_read_only_when_the_preview_is_needed(make, tmp_path):
    u = Lazy((5000, 2000, 2000))
    axes = {name: np.arange(float(size)) for name, size in zip("txy", u.shape, strict=True)}
    result = make.build(Domain(("u",), "t", ("x", "y")), axes, {"u": u}, {"u_t": {"u_xx": 1.0}})
    assert "20,000,000,000 in 1 run, missing values not counted" in str(result)
    assert u.read == 0
    result.save(tmp_path / "r.json")
    assert 0 < u.read <= MOST_VALUES
    assert (tmp_path / "r.json").stat().st_size < 3e6


def test_later_changes_to_the_data_do_not_reach_the_result(make):
    y = np.ones(9)
    result = make.build(SERIES, {"t": np.arange(9.0)}, {"y": y}, {"y_t": {}})
    y[:] = 2
    assert (result.preview.runs[0].fields["y"] == 1).all()


@pytest.mark.parametrize(("periods", "share"), [(5, 1.0), (50_000, 0.125)])
def test_a_long_series_is_thinned_if_smooth_and_cropped_if_not(make, periods, share):
    t = np.linspace(0, 1, 1_000_000)
    y = np.sin(2 * np.pi * periods * t)
    kept = make.build(SERIES, {"t": t}, {"y": y}, {"y_t": {}}).preview.runs[0].axes["t"]
    assert len(kept) <= MOST_VALUES / 2
    assert kept[-1] == pytest.approx(share, rel=0.01)


def test_a_thinned_periodic_grid_is_still_periodic(make):
    x = make.plane(times=3, points=300).preview.runs[0].axes["x"]
    assert len(x) == 100
    assert x[-1] + x[1] == pytest.approx(2 * np.pi)


def test_runs_share_the_room_and_reopen(make, tmp_path):
    one = make.burgers(times=1000, points=128)
    (run,) = one.preview.runs
    runs = tuple(Run(run.axes, {"u": run.fields["u"] + k}) for k in range(MOST_GRIDS + 2))
    Result.of(one.outcome, Observations(one.domain, runs), {}).save(tmp_path / "r.json")
    kept = load(tmp_path / "r.json").preview.runs
    assert [part.fields["u"][0, 0] for part in kept] == list(range(MOST_GRIDS))
    assert MOST_VALUES / 2 < sum(part.fields["u"].size for part in kept) <= MOST_VALUES
