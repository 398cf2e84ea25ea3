"""An output replaces only an earlier output of the same kind."""

import shutil
from pathlib import Path

import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import eqsmith
from eqsmith.cli.delivery import IMAGE_FORMATS
from eqsmith.outputs import check_replaceable
from eqsmith.results import Result

MEASUREMENTS = b"t,x\n0,1\n1,2\n"


@pytest.fixture(scope="module")
def result():
    return eqsmith.discover(eqsmith.datasets.oscillator(dt=0.05)[0])


@pytest.fixture
def folder(tmp_path, result):
    table = eqsmith.datasets.oscillator(dt=0.05)[0].to_dataframe()
    table.to_csv(tmp_path / "run.csv")
    result.save(tmp_path / "result.json")
    yield tmp_path
    pyplot.close("all")


@pytest.mark.parametrize(
    "line",
    [
        "discover run.csv --save other.csv",
        "discover run.csv --overwrite --save other.csv",
        "discover run.csv --overwrite --report other.html",
        "discover run.csv --plot other.png",
        "fit x_tt=-k*x run.csv --save other.json",
        "compare x_tt=-k*x x_t=-k*x run.csv --report other.csv",
        "demo heat --write other.nc",
        "simulate result.json x=1 x_t=0 -o other.csv",
        "predict result.json run.csv -o other.nc",
    ],
)
def test_an_existing_file_is_refused_before_any_work(run, monkeypatch, line):
    for name in ("eqsmith.data.reading._observations", "eqsmith.simulation.system.System.of"):
        monkeypatch.delattr(name)
    path = Path(line.split()[-1])
    path.write_bytes(MEASUREMENTS)
    assert f"{path}: it already exists" in run(line, status=1).err
    assert path.read_bytes() == MEASUREMENTS


@pytest.mark.parametrize(
    "line",
    [
        "discover run.csv --overwrite --plot other.svg",
        "demo oscillator --overwrite --write other.csv",
        "simulate result.json x=1 x_t=0 --overwrite -o other.csv",
        "predict result.json run.csv --overwrite -o other.nc",
    ],
)
def test_overwrite_replaces_a_plot_or_a_data_file(run, line):
    path = Path(line.split()[-1])
    path.write_bytes(MEASUREMENTS)
    run(line)
    assert path.stat().st_size > 1000


def test_overwrite_never_replaces_an_input(run):
    assert "an input" in run("predict result.json run.csv --overwrite -o run.csv", status=1).err


@pytest.mark.parametrize("image_format", IMAGE_FORMATS)
def test_a_plot_replaces_a_plot_but_no_other_figure(run, monkeypatch, image_format):
    path, figure = Path(f"plot.{image_format}"), Figure(figsize=(11, 2))
    figure.subplots().plot([1, 2])
    figure.savefig(path)
    monkeypatch.setattr(Result, "plot", lambda _: figure)
    assert "--overwrite" in run(f"discover run.csv --plot {path}", status=1).err
    path.unlink()
    for _ in range(2):
        run(f"discover run.csv --plot {path}")


def test_outputs_of_earlier_releases_are_recognised(result, folder):
    result.plot().savefig(folder / "unmarked.svg")
    check_replaceable(folder / "unmarked.svg", "plot")
    path = shutil.copy(Path(__file__).parents[1] / "results" / "version_1.json", folder)
    result.save(path)
    assert eqsmith.load(path) == result


def test_save_and_report_replace_only_their_own_kind(result, folder):
    (folder / "report.html").touch()
    (folder / "export.json").write_text(result.to_json())
    (folder / "link.json").symlink_to(folder / "run.csv")
    for write, name in [(result.report, "report.html"), (result.save, "result.json")] * 2:
        write(folder / name)
    contents = {path: path.read_bytes() for path in folder.iterdir()}
    for write, name in [(result.report, "report.html"), (result.save, "result.json")]:
        for path in set(contents) - {folder / name}:
            with pytest.raises(eqsmith.InputError, match="already exists"):
                write(path)
    assert {path: path.read_bytes() for path in folder.iterdir()} == contents
