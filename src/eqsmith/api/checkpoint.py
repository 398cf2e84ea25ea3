"""A journal of each batch of islands and fits. The search is deterministic, so it can replay."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eqsmith.api.fingerprint import digest
from eqsmith.api.paths import check_writable
from eqsmith.errors import InputError
from eqsmith.likelihood.fit import Fit, Job
from eqsmith.likelihood.simulated.ledger import Landing
from eqsmith.plugin.contracts import Candidate, Exploration, Scored
from eqsmith.search.evolution.islands import Island
from eqsmith.search.trees.genome import restored
from eqsmith.search.trees.island import Brood, Finalist, TreeIsland
from eqsmith.storage import FilePath, write_atomically

FORMAT = "eqsmith-checkpoint"
VERSION = 3
OPENING = json.dumps({"format": FORMAT})[:-1].encode()
REMEDY = "It was left as it is. Choose another path, or delete the file to start afresh."


class Codec(NamedTuple):
    """How one kind of work is told from other work, and how its results are written as JSON."""

    kind: str
    outline: Callable[[Any], str]
    encode: Callable[[Any], Any]
    decode: Callable[[Any, Any], Any]  # from the piece of work and what was written


class Checkpoint:
    """A file that is neither absent nor a checkpoint of this search is never written to."""

    def __init__(self, path: FilePath) -> None:
        self._path = path
        self._journal: dict[str, Any] = self._read() or {"search": None, "steps": 0, "batches": []}
        self._batch, self._is_saved = 0, True
        self.steps_to_replay: int = self._journal["steps"]

    def claim(self, search: Mapping[str, str]) -> None:
        """``search`` holds a digest of each thing that the answer depends on, by its name."""
        search = {"eqsmith version": metadata.version("eqsmith"), **search}
        if theirs := self._journal["search"]:
            changed = [name for name in search if theirs.get(name) != search[name]]
            if changed and self._journal["batches"]:  # one with no batch holds nothing to lose
                raise self._refusal(
                    f"belongs to another search: it differs in {', '.join(changed)}"
                )
        self._journal["search"] = search
        self._write()

    @property
    def next_kind(self) -> str | None:
        """Of the next batch to replay."""
        return next((batch["kind"] for batch in self._journal["batches"][self._batch :]), None)

    def replay(self, codec: Codec, work: Sequence[Any]) -> list[Any] | None:
        """What this work gave before, or None if the journal ends here."""
        if self._batch == len(self._journal["batches"]):
            return None
        entry = self._journal["batches"][self._batch]
        if entry["work"] != digest(list(map(codec.outline, work))):
            raise self._refusal("records another course of the search, so a plugin has changed")
        self._batch += 1
        return list(map(codec.decode, work, entry["found"], strict=True))

    def record(self, codec: Codec, work: Sequence[Any], found: Sequence[Any]) -> None:
        outline = digest(list(map(codec.outline, work)))
        written = list(map(codec.encode, found))
        self._journal["batches"].append({"kind": codec.kind, "work": outline, "found": written})
        self._batch, self._is_saved = self._batch + 1, False

    def reach(self, step: int) -> None:
        """Save. Steps without work count too, or a time limit could end each call at one."""
        if step > self._journal["steps"] or not self._is_saved:
            self._journal["steps"] = max(step, self._journal["steps"])
            self._write()

    def _write(self) -> None:
        seal = digest(json.dumps(self._journal))
        document = {"format": FORMAT, "version": VERSION, "seal": seal, "journal": self._journal}
        write_atomically(self._path, json.dumps(document) + "\n")
        self._is_saved = True

    def _read(self) -> dict[str, Any] | None:
        file = Path(self._path).expanduser()
        try:
            if not file.exists():
                check_writable(self._path)
                return None
            if not file.is_file():
                raise self._refusal("is not an ordinary file")
            with file.open("rb") as stream:
                if stream.read(len(OPENING)) != OPENING:
                    raise self._refusal("is not an eqsmith checkpoint")
                document = json.loads(OPENING + stream.read())
        except InputError:
            raise
        except OSError as error:
            raise self._refusal(f"cannot be read: {error.strerror}") from None
        except ValueError, RecursionError:
            raise self._refusal("is damaged") from None
        if document.get("version") != VERSION:
            raise self._refusal("was written by another version of eqsmith")
        if document.get("seal") != digest(json.dumps(document.get("journal"))):
            raise self._refusal("is damaged")
        return document["journal"]

    def _refusal(self, fault: str) -> InputError:
        return InputError(f"The checkpoint file {self._path} {fault}. {REMEDY}")


def _island_outline(island: Island) -> str:
    """Candidates are indices, which mean nothing unless the terms are the same."""
    return f"{island.seed} {' '.join(term.shape for term in island.terms)}"


def _encoded_exploration(found: Exploration) -> list[Any]:
    scored = [
        [int(candidate.target), list(map(int, candidate.terms)), *map(float, figures)]
        for candidate, *figures in found.scored
    ]
    return [scored, list(map(float, found.progress)), int(found.fitted)]


def _decoded_exploration(island: Island, written: list[Any]) -> Exploration:
    scored, progress, fitted = written
    entries = [Scored(Candidate(target, tuple(terms)), *rest) for target, terms, *rest in scored]
    return Exploration(entries, progress, fitted)


def _job_outline(job: Job) -> str:
    return "; ".join(" ".join(t.shape for t in (e.target, *e.terms)) for e in job.start)


def _encoded_fit(fit: Fit | None) -> dict[str, Any] | None:
    names = (field.name for field in fields(Fit) if field.name not in ("start", "kept", "job"))
    return {name: np.asarray(getattr(fit, name)).tolist() for name in names} if fit else None


def _decoded_fit(job: Job, written: dict[str, Any] | None) -> Fit | None:
    if written is None:
        return None
    figures: dict[str, Any] = {
        name: np.array(value) if isinstance(value, list) else value
        for name, value in written.items()
    }
    figures["covariance"] = figures["covariance"].reshape((len(figures["covariance"]),) * 2)
    return Fit(job.start, job=job, **figures)


def _decoded_brood(island: TreeIsland, written: list[Any]) -> Brood:
    *groups, logbook, fitted = written
    finalists, settlers = (
        [Finalist(list(map(restored, terms)), *figures) for terms, *figures in group]
        for group in groups
    )
    return Brood(finalists, settlers, logbook, fitted)


def _descent_outline(descent: Any) -> str:
    return f"{descent.likelihood.model.laws} {descent.rounds}"


def _encoded_landing(landing: Landing) -> list[Any]:
    return [np.asarray(part).tolist() for part in landing]


def _decoded_landing(descent: Any, written: list[Any]) -> Landing:
    values, latent, *figures = written
    return Landing(np.array(values, float), np.reshape(latent, descent.latent.shape), *figures)


BROODS = Codec("broods", lambda island: island.seed, list, _decoded_brood)
ISLANDS = Codec("islands", _island_outline, _encoded_exploration, _decoded_exploration)
FITS = Codec("fits", _job_outline, _encoded_fit, _decoded_fit)
DESCENTS = Codec("descents", _descent_outline, _encoded_landing, _decoded_landing)
