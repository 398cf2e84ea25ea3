"""Among very many products, each field first searches the few that a greedy fit points to."""

from collections.abc import Sequence

import numpy as np

from eqsmith.evaluation.arena import INDEPENDENT
from eqsmith.model import Array, Field, Term
from eqsmith.search.state import SearchState

CROWD = 400  # terms: fewer are cheap to search in full
PICKS, KEPT = 20, 12  # decoys come first at times, and lose their worth once the law is complete
ATTEMPTS, MOST_POOR = 12, 10
POOR = 2.0  # times the median error


def draw_up_shortlists(state: SearchState) -> None:
    """A field that its shortlist does not explain gets every term after all."""
    library, columns = state.library, state.columns
    if not (library.is_vast and library.grows_trees and state.is_series and columns.noisy):
        return
    offered = [library.listed(own.field, own.targets[0]) for own in state.populations]
    terms = offered[0]
    if len(terms) <= CROWD or any(own is not terms for own in offered):
        return
    roughness = columns.noisy.roughness
    root = np.sqrt(columns.noisy.weights / (1 + (roughness / np.median(roughness)) ** 4))
    design = np.array([columns.column(term) * root for term in terms])
    wanted = np.array([columns.column(own.targets[0]) * root for own in state.populations])
    for own, picks in zip(state.populations, _chosen(design, wanted), strict=True):
        own.shortlist = _with_parts([terms[index] for index in picks], own.field)


def _chosen(design: Array, wanted: Array) -> Array:
    """For each target, ``KEPT`` terms. Those fitted far worse than the rest start again, without
    the terms that led them astray."""
    design = np.nan_to_num(design, copy=False)
    design /= np.linalg.norm(design, axis=1, keepdims=True) + 1e-300
    wanted = wanted / np.linalg.norm(wanted, axis=1, keepdims=True)
    chosen, errors = np.zeros((len(wanted), KEPT), int), np.full(len(wanted), np.inf)
    is_open, poor = np.ones((len(wanted), len(design))), np.arange(len(wanted))
    for _ in range(ATTEMPTS):
        for target, picks in zip(poor, _greedy(design, wanted[poor], is_open[poor]), strict=True):
            is_open[target, picks[0]] = 0
            kept, error = _weightiest(design[picks], wanted[target])
            if error < errors[target]:
                chosen[target], errors[target] = picks[kept], error
        poor = np.argsort(-errors)[: min((errors > POOR * np.median(errors)).sum(), MOST_POOR)]
        if not len(poor):
            break
    return chosen


def _greedy(design: Array, wanted: Array, is_open: Array) -> Array:
    """Forward selection for all targets at once, so that each step is one product of matrices.
    Only the first picks keep to ``is_open``."""
    pull, room = wanted @ design.T, np.ones(is_open.shape)
    basis = np.zeros((len(wanted), PICKS, design.shape[1]))
    picks = np.zeros((len(wanted), PICKS), int)
    for step in range(PICKS):
        gain = np.where(room > INDEPENDENT, pull**2, 0) / np.maximum(room, INDEPENDENT)
        picks[:, step] = (gain * is_open if step < KEPT // 2 else gain).argmax(axis=1)
        new = design[picks[:, step]]
        new -= np.einsum("fk,fkr->fr", np.einsum("fkr,fr->fk", basis, new), basis)
        basis[:, step] = new = new / (np.linalg.norm(new, axis=1, keepdims=True) + 1e-300)
        lever = new @ design.T
        pull -= lever * (new * wanted).sum(axis=1, keepdims=True)
        room -= lever**2
    return picks


def _weightiest(design: Array, wanted: Array) -> tuple[Array, float]:
    """The terms whose loss would cost the fit most, and the error of the fit."""
    inverse = np.linalg.inv(design @ design.T + INDEPENDENT * np.eye(len(design)))
    solution = inverse @ design @ wanted
    kept = np.argsort(-(solution**2) / inverse.diagonal())[:KEPT]
    return kept, float(np.linalg.norm(wanted - solution @ design))


def _with_parts(picks: Sequence[Term], field: str) -> list[Term]:
    """A product can stand in for one of its factors, or for a constant."""
    factors = [Term((factor,)) for term in picks for factor in term.factors]
    return list(dict.fromkeys([Term(), Term.of(Field(field)), *picks, *factors]))
