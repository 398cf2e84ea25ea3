"""Take every kind of flaw out of every run, and say what was done."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from eqsmith.data.observations import Observations, Run
from eqsmith.deadline import heed_deadline
from eqsmith.model import Domain
from eqsmith.recording.clipping import find_clipping
from eqsmith.recording.coarseness import find_coarseness
from eqsmith.recording.codes import find_codes
from eqsmith.recording.filtering import find_filtering
from eqsmith.recording.finding import FEWEST_SAMPLES, Finding, in_memory
from eqsmith.recording.interpolation import find_interpolation
from eqsmith.recording.jumps import find_jumps
from eqsmith.recording.repeats import find_repeats
from eqsmith.recording.rests import find_tail, find_wait
from eqsmith.recording.solvers import find_loose_solution
from eqsmith.recording.wraps import find_wraps

# Each with the fewest times that it needs. The order matters: an earlier flaw mimics later ones.
FINDERS: Sequence[tuple[Callable[[Run, Domain], Finding | None], int]] = (
    (find_repeats, FEWEST_SAMPLES),
    (find_codes, 8),
    (find_interpolation, FEWEST_SAMPLES),
    (find_wraps, 12),
    (find_clipping, FEWEST_SAMPLES),
    (find_wait, FEWEST_SAMPLES),
    (find_jumps, FEWEST_SAMPLES),
    (find_tail, FEWEST_SAMPLES),
    (find_coarseness, FEWEST_SAMPLES),
    (find_filtering, FEWEST_SAMPLES),
    (find_loose_solution, FEWEST_SAMPLES),
)
MOST_PLACES = 4  # that a note lists


def repair(observations: Observations) -> Observations:
    """The observations without their flaws of recording, and with a note on each.

    Static problems and lazy runs of more than one block stay as they are.
    """
    return repair_with_sources(observations)[0]


def repair_with_sources(observations: Observations) -> tuple[Observations, tuple[int, ...]]:
    """Also, for each repaired run, the number of the given run that it is a part of."""
    runs: list[tuple[int, Run]] = []
    places: dict[str, list[tuple[int, float]]] = {}
    for source, run in enumerate(observations.runs):
        found = _repaired(run, observations.domain)
        runs += [(source, part) for part in found.runs]
        for note, times in found.notes.items():
            places.setdefault(note, []).extend((source, time) for time in sorted(times))
    if places:
        notes = [f"{note}{_where(own, observations)}." for note, own in places.items()]
        observations = replace(
            observations, runs=tuple(run for _, run in runs), notes=(*observations.notes, *notes)
        )
    return observations, tuple(source for source, _ in runs)


def _repaired(given: Run, domain: Domain) -> Finding:
    whole = in_memory(given) if domain.time else None
    runs = [whole] if whole else []
    notes: dict[str, list[float]] = {}
    for find, fewest in FINDERS:
        heed_deadline()
        findings = [
            (run.shape[0] >= fewest and find(run, domain)) or Finding([run], {}) for run in runs
        ]
        runs = [part for found in findings for part in found.runs]
        for note, times in (item for found in findings for item in found.notes.items()):
            notes.setdefault(note, []).extend(times)
    return Finding(runs if notes else [given], notes)  # a sound run that was lazy stays so


def _where(places: Sequence[tuple[int, float]], observations: Observations) -> str:
    if not places:
        return ""
    several = len(observations.runs) > 1
    listed = ", ".join(
        f"{time:g}" + f" in run {run}" * several for run, time in places[:MOST_PLACES]
    )
    more = f" and {len(places) - MOST_PLACES} more" if len(places) > MOST_PLACES else ""
    return f" (at {observations.domain.time} = {listed}{more})"
