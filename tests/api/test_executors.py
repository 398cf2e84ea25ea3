import os
import pickle
import signal
import threading
from concurrent.futures import Future, ThreadPoolExecutor

import dask
import numpy as np
import pytest

import eqsmith
from eqsmith.api.execution import Runner


class Recorder:
    """An executor that works at once, and keeps what it was sent."""

    def __init__(self, workers):
        self._max_workers, self.sent = workers, []

    def submit(self, function, parcel):
        self.sent.append(parcel)
        future = Future()
        future.set_result(function(parcel))
        return future


@pytest.mark.parametrize("workers", [1, 3, None])
def test_the_number_of_workers_does_not_matter(waves, answer, workers):
    assert eqsmith.discover(waves, executor=Recorder(workers)) == answer


def test_threads(waves, answer):
    with ThreadPoolExecutor(2) as pool:
        assert eqsmith.discover(waves, executor=pool) == answer


def test_fits_by_simulation_run_on_workers(tanks):
    executor, here = Recorder(2), eqsmith.discover(tanks)
    assert eqsmith.discover(tanks, executor=executor) == here
    assert any(b"Descent" in parcel for parcel in executor.sent)
    with ThreadPoolExecutor(2) as pool:
        assert eqsmith.discover(tanks, executor=pool) == here


def test_a_shared_array_travels_to_each_worker_once():
    shared, executor = np.ones(100_000), Recorder(3)
    sums = Runner(executor)(lambda item: item[0].sum() + item[1], [(shared, n) for n in range(10)])
    assert sums == [100_000 + n for n in range(10)]
    assert sum(map(len, executor.sent)) < 3.1 * shared.nbytes


def test_what_cannot_be_sent_is_explained():
    with pytest.raises(eqsmith.InputError, match="cannot be sent"):
        Runner(Recorder(1))(str, [threading.Lock()])


def test_parts_defined_in_a_script_reach_new_processes(script):
    done = script("""
        import multiprocessing, os
        from concurrent.futures import ProcessPoolExecutor
        import eqsmith

        if __name__ == "__main__":
            class Gradient(eqsmith.Factor):
                pass

            class Gene:
                name = "mine"
                def factors(self, survey):
                    return [Gradient(eqsmith.parse_term("tanh(u_x)", survey.domain).expression)]

            class Fitness:
                name = "mine"
                def score(self, fits):
                    open(f"{os.getpid()}.pid", "w").close()
                    return -fits.error - 0.01 * fits.complexity

            options = {"plugins": Gene(), "fitness": Fitness(), "terms": "sin(u)"}
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                there = eqsmith.discover("waves.nc", executor=pool, **options)
            print(there == eqsmith.discover("waves.nc", **options))
            print(sum(name.endswith(".pid") for name in os.listdir()))
    """)
    assert done.stdout.split() == ["True", "2"], done.stderr


def test_dask(waves, answer, client):
    assert eqsmith.discover(waves, executor=client) == answer
    assert eqsmith.discover(waves, executor=client.get_executor()) == answer
    with dask.config.set(scheduler=client):
        persisted = waves.chunk(t=20).persist()
        assert eqsmith.discover(persisted, executor=client).outcome == answer.outcome


def test_independent_runs(waves, answer, client):
    futures = [client.submit(eqsmith.discover, waves, seed=seed) for seed in (0, 1)]
    assert client.gather(futures) == [answer, eqsmith.discover(waves, seed=1)]
    assert pickle.loads(pickle.dumps(answer)) == answer


def test_a_worker_killed_in_the_middle_of_an_island_changes_nothing(
    waves, answer, client, tmp_path
):
    mark = tmp_path / "killed"

    class Fatal(eqsmith.Evolution):
        def explore(self, arena, seeds, rng):
            if seeds and not mark.exists():  # only later epochs have seeds
                mark.write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)
            return super().explore(arena, seeds, rng)

    client.wait_for_workers(2)
    workers = client.run(os.getpid).values()
    assert eqsmith.discover(waves, executor=client, search=Fatal()) == answer
    assert int(mark.read_text()) in workers
