import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from eqsmith.data import read
from eqsmith.errors import InputError

T, X = np.arange(10) / 4, np.arange(-4, 5) / 2
U = np.cos(T[:, None] - X)
AXES = "t=0::0.25,x=-2:2"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"


def check(data, values=U):
    (run,) = data.runs
    assert (data.domain.time, data.domain.space) == ("t", ("x",))
    assert_allclose(run.axes["t"], T)
    assert_allclose(run.axes["x"], X)
    assert_allclose(run.fields["u"], values)


@pytest.mark.parametrize(("row", "column"), [(0, 0), (4, 3), (-1, -1)])
def test_missing_rows_and_columns_keep_their_positions(path, row, column):
    values = U.copy()
    values[row] = values[:, column] = np.nan
    np.savetxt(path, values, delimiter=",")
    check(read(path, axes=AXES), values)
    check(read(pd.DataFrame(values), axes=AXES), values)


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_a_blank_column_keeps_its_position_and_a_blank_row_is_pointed_out(path, ending):
    values, path = U.copy(), path.with_suffix(f".{ending}")
    values[:, 3] = np.nan
    frame = pd.DataFrame(np.insert(values, 5, np.nan, axis=0))
    (frame.to_csv if ending == "csv" else frame.to_excel)(path, header=False, index=False)
    data = read(path, axes=AXES)
    check(data, values)
    assert any("1 blank row" in note for note in data.notes)


@pytest.mark.parametrize("missing", ["", "nan"])
def test_a_missing_value_keeps_its_time_in_a_lone_column(path, missing):
    values = np.where(T == 1, np.nan, U[:, 0])
    pd.DataFrame({"y": values}).to_csv(path, index=False, na_rep=missing)
    assert_allclose(read(path, axes="t=0::0.25").runs[0].fields["y"], values)


def test_a_damaged_first_row_is_not_taken_for_a_header(path):
    np.savetxt(path, U, delimiter=",")
    path.write_text(f"about {path.read_text()}")
    with pytest.raises(InputError, match="starts with 'about"):
        read(path, axes=AXES)


@pytest.mark.parametrize(
    ("corner", "head", "options"),
    [
        ("t", "x = {}", {}),
        ("t", "{} cm", {}),
        ("x\\t", "{}", {}),
        ("x", "t={}", {}),
        ("x", "{}", {"axes": "x,t"}),
        ("", "{}", {"axes": "x,t"}),
    ],
)
def test_positions_along_the_edges(path, corner, head, options):
    frame = pd.DataFrame(U, T, X) if corner == "t" else pd.DataFrame(U.T, X, T)
    frame.rename(columns=head.format).to_csv(path, index_label=corner)
    check(read(path, **options))


def test_rows_along_space_need_a_name_for_the_columns():
    frame = pd.DataFrame(U.T, pd.Index(X, name="x"), T)
    with pytest.raises(InputError, match="axes, as in 'x,t'"):
        read(frame)
    check(read(frame.rename_axis(columns="t")))


def test_a_row_for_each_variable(path):
    pd.DataFrame({"t": T, "y [m]": U[:, 0]}).T.to_csv(path, header=False)
    assert_allclose(read(path).runs[0].fields["y"], U[:, 0])
    assert_allclose(read(np.array([T, U[:, 0]])).runs[0].fields["c1"], U[:, 0])


def test_a_blank_last_column_is_pointed_out(path):
    np.savetxt(path, U, delimiter=",", newline=",\n")
    data = read(path, axes=AXES)
    check(data)
    assert any("1 blank column beside" in note for note in data.notes)
