import io
import json
import os
import signal
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import fields
from importlib import metadata
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import eqsmith
from eqsmith import datasets
from eqsmith.cli import workers
from eqsmith.cli.options import RunOptions
from eqsmith.plugin import registry
from eqsmith.results import Result
from eqsmith.search.evolution.islands import Island

EQSMITH = [sys.executable, "-m", "eqsmith"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    springs = datasets.oscillator(dt=0.05)
    springs[0].to_dataframe().to_csv(folder / "spring.csv")
    springs[1].to_dataframe().to_csv(folder / "[bold]other.csv")
    datasets.heat(nx=48, nt=48).to_netcdf(folder / "heat.nc")
    eqsmith.discover(springs[0]).save(folder / "spring.json")
    eqsmith.discover(folder / "heat.nc").save(folder / "heat.json")
    return folder


def terms(output, number=0):
    equation = json.loads(output.out)["equations"][number]
    return {term["term"]: term["coefficient"] for term in equation["terms"]}


def test_discover_prints_what_the_library_finds(run):
    output = run("discover heat.nc")
    assert output.out == f"{eqsmith.discover('heat.nc')}\n"
    assert output.err == ""


def test_every_output(run, tmp_path):
    files = f"--save {tmp_path}/r.json --report {tmp_path}/r.html --plot {tmp_path}/r.png"
    output = run(f"discover spring.csv --json --validate [bold]other.csv {files}")
    assert terms(output) == pytest.approx({"x": -4, "x_t": -0.3}, rel=1e-3)
    assert json.loads(output.out)["validation"]["relative_error"]["x"] < 1e-3
    assert eqsmith.load(tmp_path / "r.json").equations[0].field == "x"
    assert "<html" in (tmp_path / "r.html").read_text()
    assert (tmp_path / "r.png").read_bytes().startswith(b"\x89PNG")


def test_latex_keeps_doubts_off_stdout(run):
    output = run("discover spring.csv --latex --time-limit 1e-9")
    assert output.out.startswith("x_{t")
    assert "stopped before its end" in output.err
    assert "stopped" not in output.out


def test_reading_and_search_options_arrive(run):
    reading = "--rename u=T --ranges t=0:1"
    searching = (
        "--require T:T --forbid T*T_x --signs T_xx=+ --target T_t --genes fields,derivatives"
    )
    output = run(f"discover heat.nc --json --seed 3 {reading} {searching}")
    assert terms(output) == pytest.approx({"T": 0, "T_xx": 0.1}, abs=1e-3)
    settings = json.loads(output.out)["settings"]
    assert (settings["seed"], settings["genes"]) == (3, "fields, derivatives")


def test_help_names_every_reading_option(run):
    text = run("discover --help").out
    assert all(f"--{o.name.replace('_', '-')}" in text for o in fields(eqsmith.ReadOptions))


def test_workers_and_checkpoints_give_the_same_answer(run, tmp_path):
    alone, line = (
        run("discover heat.nc --json"),
        f"discover heat.nc --json --checkpoint {tmp_path}/c",
    )
    assert run(f"{line} --workers 2") == run(line) == alone


def test_scheduler(run):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, **options) as cluster:
        there = run(f"discover heat.nc --json --scheduler {cluster.scheduler_address}")
        assert cluster.scheduler.task_prefixes
    assert there.out == run("discover heat.nc --json").out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("discover [red]absent.csv", "[red]absent.csv: There is no such file"),
        ("discover heat.nc --save heat.nc", "overwrite an input"),
        ("discover heat.nc --validate spring.csv --report ./spring.csv", "overwrite an input"),
        ("discover heat.nc --save a --checkpoint a", "two outputs"),
        ("discover heat.nc --report absent/r.html", "Cannot write"),
        ("discover heat.nc --plot r.txt", ".png"),
        ("discover heat.nc --validate spring.csv", "lacks u"),
        ("discover heat.nc --checkpoint heat.json", "not an eqsmith checkpoint"),
        ("discover heat.nc --json --latex", "not both"),
        ("discover heat.nc --workers 0", "--workers"),
        ("discover heat.nc --signs u_xx", "u_xx=+"),
        ("discover heat.nc --forbid v:u", "gets no equation"),
        ("demo nothing", "burgers"),
        ("demo heat --noise -1", "noise level"),
        ("simulate spring.json x=1", "x_t"),
        ("simulate spring.json x=1 x_t=0 y=2", "'y'"),
        ("simulate spring.json x=one", "needs a number"),
        ("simulate spring.json x=1 x_t=0 --times 5", "first:last"),
        ("simulate spring.json spring.csv -o spring.csv", "overwrite an input"),
        ("simulate heat.json heat.nc --boundary open", "zero-flux"),
        ("simulate spring.csv x=1", "not a saved eqsmith result"),
    ],
)
def test_bad_input_is_refused_before_any_search(run, monkeypatch, line, message):
    monkeypatch.delattr(Island, "__call__")
    output = run(line, status=1)
    assert message in output.err
    assert output.out == ""


def test_a_validation_run_in_other_units_is_refused_before_any_search(run, monkeypatch, tmp_path):
    monkeypatch.delattr(Island, "__call__")
    for unit in ("m", "cm"):
        pd.read_csv("spring.csv").rename(columns={"x": f"x [{unit}]"}).to_csv(
            tmp_path / f"{unit}.csv", index=False
        )
    assert "given in cm" in run(f"discover {tmp_path}/m.csv --validate {tmp_path}/cm.csv", 1).err


def test_misuse(run):
    assert "[/bold]" in run("discover heat.nc --seed [/bold]", status=2).err


def test_ctrl_c(run, monkeypatch):
    explore = Island.__call__

    def interrupt(island):
        if island.seeds:
            signal.raise_signal(signal.SIGINT)
        return explore(island)

    monkeypatch.setattr(Island, "__call__", interrupt)
    doubts = json.loads(run("discover spring.csv --json", status=130).out)["doubts"]
    assert "unfinished" in [doubt["kind"] for doubt in doubts]
    monkeypatch.setattr(Island, "__call__", lambda _: signal.raise_signal(signal.SIGINT))
    assert run("discover spring.csv", status=130) == ("", "Interrupted.\n")


def test_a_failed_validation_still_gives_the_result(run, monkeypatch):
    def fail(*_):
        raise eqsmith.SimulationError("It blew up.")

    monkeypatch.setattr(Result, "validate", fail)
    output = run("discover heat.nc --validate heat.nc", status=1)
    assert output.out.startswith("u_t = ")
    assert output.err == "error: It blew up.\n"


def test_a_closed_pipe_is_quiet_and_loses_no_file(folder, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*EQSMITH, "discover", folder / "heat.nc", "--save", tmp_path / "r.json"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
    assert eqsmith.load(tmp_path / "r.json").equations


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", *EQSMITH[1:], "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "discover" in done.stdout
    assert "numpy" not in done.stderr.split()


def test_version(run):
    assert run("--version").out.strip() == metadata.version("eqsmith")


def test_progress_shows_on_a_terminal_alone(run, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    assert list(terms(run("discover heat.nc --json"))) == ["u_xx"]
    assert "equations fitted" in terminal.getvalue()


@pytest.mark.parametrize(("name", "file"), [("oscillator", "runs.csv"), ("heat", "u.nc")])
def test_demo_data_can_be_read_back(run, tmp_path, name, file):
    output = run(f"demo {name} --noise 0.01 --json --write {tmp_path / file}")
    assert "obey" in output.err
    assert terms(run(f"discover {tmp_path / file} --json")) == pytest.approx(terms(output), 1e-3)
    assert name in run("demo --list").out


def test_plugins_lists_parts_and_broken_plugins(run, monkeypatch):
    broken = metadata.EntryPoint("[red]faulty", "no_such_module", "eqsmith")
    monkeypatch.setattr(registry, "_entry_points", lambda: [broken])
    text = run("plugins").out
    assert ["weak", "eqsmith"] in [line.split() for line in text.splitlines()]
    assert "[red]faulty" in text.partition("broken plugins")[2]


def test_simulate_from_values(run):
    output = run("simulate spring.json x=3 x_t=-2 --times 0:10:201")
    table = pd.read_csv(io.StringIO(output.out))
    (exact,) = datasets.oscillator(starts=[(3, -2)], dt=0.05)
    assert list(table) == ["t", "x"]
    np.testing.assert_allclose(table.x, exact.x, atol=1e-3)


def test_simulate_from_a_file(run, tmp_path):
    run(f"simulate heat.json heat.nc -o {tmp_path}/u.nc")
    np.testing.assert_allclose(
        xr.load_dataset(tmp_path / "u.nc").u, xr.load_dataset("heat.nc").u, atol=1e-3
    )
    run(f"simulate heat.json heat.nc --times 0:1:3 --boundary 2 -o {tmp_path}/u.csv")
    assert pd.read_csv(tmp_path / "u.csv").u.iloc[-1] == pytest.approx(2)


def test_simulate_with_inputs_and_dates(run, tmp_path):
    t = np.arange(300.0)
    force = np.sin(t / 9) + np.cos(t / 23)
    level = sum(
        (0.1 * np.cos(w * t - p) + w * np.sin(w * t - p)) / (0.01 + w**2)
        for w, p in ((1 / 9, np.pi / 2), (1 / 23, 0))
    ) + 20 * np.exp(-0.1 * t)
    table = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=300), "h": level, "f": force})
    table.to_csv(tmp_path / "all.csv", index=False)
    table[100:].to_csv(tmp_path / "late.csv", index=False)
    run(f"discover {tmp_path}/all.csv --inputs f --save {tmp_path}/r.json")
    line = f"simulate {tmp_path}/r.json h={level[100]} --times 100:200:101 --inputs"
    driven = pd.read_csv(io.StringIO(run(f"{line} {tmp_path}/late.csv").out))
    np.testing.assert_allclose(driven.h, level[100:201], atol=0.02)
    assert pd.read_csv(io.StringIO(run(f"{line} f=1").out)).h.iloc[-1] == pytest.approx(10, 0.01)


def test_a_remedy_is_worded_as_it_is_typed(run):
    np.savetxt("bare.csv", datasets.heat(nx=40, nt=40)["u"], delimiter=",")
    message = run("discover bare.csv", status=1).err
    assert "option --axes, as in 'x=0:1,t=0:5'" in message
    assert "option --fields or --sensors" in message
    output = run("discover bare.csv --axes t=0:2,x=0::0.25 --json")
    assert terms(output) == pytest.approx({"u_xx": 0.1}, rel=1e-2)


def test_a_start_of_numbers_needs_no_xarray_and_gives_the_same_table(run, folder):
    (folder / "start.csv").write_text("x,x_t\n3,-2\n")
    script = (
        "import atexit, sys; from eqsmith.cli import main\n"
        "atexit.register(lambda: print(*{'xarray', 'pandas'} & set(sys.modules), end='')); main()"
    )
    line = [sys.executable, "-c", script, "simulate", "spring.json", "x=3", "x_t=-2"]
    printed = subprocess.run(line, capture_output=True, text=True, check=True).stdout
    assert printed == run("simulate spring.json start.csv").out


@pytest.mark.parametrize("option", ["--seed 1.6", "--workers 1.6"])
def test_a_fraction_is_not_rounded(run, option):
    assert "whole number" in run(f"discover spring.csv {option}", 2).err


def test_a_name_that_the_stream_cannot_encode_loses_no_result(run, tmp_path, monkeypatch):
    t = np.arange(60) / 10
    pd.DataFrame({"t": t, "θ": np.exp(-t)}).to_csv(tmp_path / "a.csv", index=False)
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    run(f"discover {tmp_path / 'a.csv'}")
    assert rb"\u03b8_t = -1.000*\u03b8" in stream.buffer.getvalue()


def test_month_first_dates_are_asked_for_as_the_help_says(run, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    assert "--day-first=false" in run("discover --help").out
    dates = [f"02/{day:02}/2024" for day in range(1, 13)]
    pd.DataFrame({"date": dates, "u": 0.9 ** np.arange(12)}).to_csv(tmp_path / "a.csv", index=False)
    assert "--day-first=False for month first" in run(f"discover {tmp_path / 'a.csv'}", 1).err
    assert "2024-02-01" in run(f"discover {tmp_path / 'a.csv'} --day-first=false").out


def test_windows_gets_no_more_workers_than_it_can_wait_on(monkeypatch):
    monkeypatch.setattr(workers, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(workers, "_pool", nullcontext)
    with workers.executor_for(RunOptions(workers=100)) as count:
        assert count == 61
