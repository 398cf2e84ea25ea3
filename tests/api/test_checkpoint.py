import signal
import threading

import pytest

import eqsmith
from eqsmith.api.fingerprint import digest
from eqsmith.likelihood.simulated.fitting import Descent
from eqsmith.search.evolution.islands import Island

KILLED_WHILE_WRITING = """
    import os, signal, sys
    import eqsmith

    writes, fsync = int(sys.argv[1]), os.fsync

    def die(descriptor):
        global writes
        writes -= 1
        if not writes:
            os.kill(os.getpid(), signal.SIGKILL)
        fsync(descriptor)

    os.fsync = die
    print(eqsmith.discover("waves.nc", checkpoint="search.json").to_json())
"""


def test_a_killed_search_resumes_to_the_same_answer_in_any_process(script, tmp_path):
    killed = script(KILLED_WHILE_WRITING, "3", PYTHONHASHSEED="1")
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    assert '"steps": 1' in (tmp_path / "search.json").read_text()
    resumed = script(KILLED_WHILE_WRITING, "0", PYTHONHASHSEED="3")
    assert resumed.stdout.strip() == eqsmith.discover(tmp_path / "waves.nc").to_json()


@pytest.mark.parametrize("name", ["waves", "spring"])
def test_time_limited_calls_reach_the_end_and_run_each_epoch_once(name, request, tmp_path):
    data, steps = request.getfixturevalue(name), []
    whole = eqsmith.discover(data, progress=steps.append)
    # On a grid, the call that takes the last step sees that it was the last.
    for _ in range(len(steps) + (name == "spring")):
        result = eqsmith.discover(data, checkpoint=tmp_path / "search.json", time_limit=1e-9)
    assert result == whole


def test_a_finished_checkpoint_needs_no_island(waves, answer, tmp_path, monkeypatch):
    eqsmith.discover(waves, checkpoint=tmp_path / "search.json")
    monkeypatch.delattr(Island, "__call__")
    resumed = eqsmith.discover(waves.chunk(t=7), checkpoint=tmp_path / "search.json")
    assert resumed.outcome == answer.outcome


def test_a_resumed_search_repeats_no_fit_by_simulation(tanks, tmp_path, monkeypatch):
    path, whole = tmp_path / "search.json", eqsmith.discover(tanks)
    search = eqsmith.Search(tanks, checkpoint=path)
    assert all(search.step() for _ in range(2))
    assert eqsmith.discover(tanks, checkpoint=path) == whole
    monkeypatch.delattr(Descent, "__call__")
    assert eqsmith.discover(tanks, checkpoint=path) == whole


def refused(path, match, data, **options):
    before = path.read_bytes()
    with pytest.raises(eqsmith.InputError, match=match) as failure:
        eqsmith.discover(data, checkpoint=path, **options)
    assert str(path) in str(failure.value)
    assert path.read_bytes() == before


def test_another_search_is_refused(waves, tmp_path):
    path, options = tmp_path / "search.json", {"plugins": eqsmith.Formula("tanh(u)", cost=0.2)}
    eqsmith.Search(waves, checkpoint=path, **options).step()
    nudged = waves.copy(deep=True)
    nudged.u[17, 23] += 1e-12
    refused(path, "differs in data", nudged, **options)
    refused(path, "differs in seed", waves, seed=1, **options)
    refused(path, "differs in target, terms", waves, forbid="u_x", **options)
    refused(path, "differs in plugins", waves, plugins=eqsmith.Formula("tanh(u)", cost=0.3))


def test_other_files_are_refused(waves, tmp_path):
    path = tmp_path / "search.json"
    eqsmith.Search(waves, checkpoint=path).step()
    text = path.read_text()
    for content, match in [
        ("t,x\n0,1\n", "not an eqsmith checkpoint"),
        ("", "not an eqsmith checkpoint"),
        (text[:-40], "damaged"),
        (text.replace('"steps": 1', '"steps": 2'), "damaged"),
        (text.replace('"version": 3', '"version": 2'), "another version"),
    ]:
        path.write_text(content)
        refused(path, match, waves)


def test_an_unwritable_path_fails_before_the_data_are_read(tmp_path):
    with pytest.raises(eqsmith.InputError, match="Cannot write"):
        eqsmith.discover("absent.nc", checkpoint=tmp_path / "absent" / "search.json")


def test_a_digest_sees_parameters_wherever_a_plugin_keeps_them():
    def plugin(attribute=1, closure=1, shared=1):
        class Part:
            level = shared

            def __init__(self):
                self.attribute, self.lock, self.itself = attribute, threading.Lock(), self

            def score(self):
                return closure

        return Part()

    changed = [plugin(attribute=2), plugin(closure=2), plugin(shared=2)]
    assert digest(plugin()) == digest(plugin())
    assert len({digest(part) for part in [plugin(), *changed]}) == 4
    assert digest(lambda u: u + 1) != digest(lambda u: u + 2)
