"""Memory, workers and folders that give out."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from eqsmith import memory
from eqsmith.api.execution import Runner
from eqsmith.api.paths import check_writable
from eqsmith.errors import EqsmithError, InputError


def greedy(_):
    raise MemoryError


def test_memory_that_runs_out_is_explained():
    with ThreadPoolExecutor(1) as threads:
        for executor in (None, threads):
            with pytest.raises(EqsmithError, match="Memory ran out"):
                Runner(executor)(greedy, [1])


def test_a_killed_dask_worker_is_explained():
    from distributed import KilledWorker

    future = Future()
    future.set_exception(KilledWorker("task", SimpleNamespace(address="worker"), 3))
    with pytest.raises(EqsmithError, match="worker process died"):
        Runner(SimpleNamespace(submit=lambda *_: future))(abs, [1])


@pytest.mark.parametrize(("controller", "files"), memory.ACCOUNTS.items(), ids=["v2", "v1"])
def test_the_limit_of_an_enclosing_container_counts(tmp_path, monkeypatch, controller, files):
    monkeypatch.setattr(memory, "GROUPS", tmp_path)
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "own")
    (tmp_path / "own").write_text(f"3:cpu:/other\n0:{controller}:/job/step\n")
    limit, used, cache = files
    for group, most in (("job", 90_000_000), ("job/step", "max")):
        (folder := tmp_path / controller / group).mkdir(parents=True)
        (folder / limit).write_text(f"{most}\n")
        (folder / used).write_text("30000000\n")
        (folder / "memory.stat").write_text(f"anon 5\n{cache} 10000000\n")
    assert memory.available() == 70_000_000
    with pytest.raises(InputError, match=r"0\.07 GB are free"):
        memory.require_memory(8e7, "This")


def test_a_folder_that_refuses_is_asked_once(tmp_path, monkeypatch):
    attempts = []

    def refuse(path, *_):
        attempts.append(path)
        raise PermissionError(13, "Access is denied")

    check_writable(tmp_path / "a.json")
    assert not list(tmp_path.iterdir())
    monkeypatch.setattr(Path, "open", refuse)
    with pytest.raises(InputError, match="Access is denied"):
        check_writable(tmp_path / "a.json")
    assert len(attempts) == 1
