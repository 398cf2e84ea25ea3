"""The contract of an operator."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eqsmith.api.spatial import equipped
from eqsmith.builtin.installed import installed_registry
from eqsmith.data import read
from eqsmith.evaluation.weak_form import WeakForm
from eqsmith.model import Domain, Equation, Sample, Term, parse_term
from eqsmith.model.encoding import decode, encode
from eqsmith.model.symbolic import to_sympy
from eqsmith.plugin.contracts import Request
from eqsmith.plugin.copies import Copies
from eqsmith.results.typesetting import LATEX
from eqsmith.simulation import simulate
from eqsmith.testing.contract import DIFFUSIVITY, Contract, diffusion

WEIGHT = 0.1  # of the operator's term beside the diffusion, in size


class OperatorContract(Contract):
    kind = "operator"

    def formulas(self, part: Any) -> Sequence[str]:
        """Scalar terms in u(t, x) to try. Override it if the operator takes other arguments."""
        return [f"{part.name}(u)"]

    def test_prints_as_text_that_reads_back(self, part: Any) -> None:
        for term, domain, _ in self._terms(part, diffusion()):
            assert parse_term(str(term), domain) == term, f"{term} reads back as another term."
            assert term.fields, f"{term} reads no field."

    def test_has_sympy_and_latex_forms(self, part: Any) -> None:
        for term, domain, _ in self._terms(part, diffusion()):
            assert to_sympy(term.expression, domain).free_symbols, f"{term} is lost in sympy."
            written = LATEX.formula(term.expression)
            assert written.count("{") == written.count("}"), f"{written} has an open brace."

    def test_can_be_saved(self, part: Any) -> None:
        for term, domain, sample in self._terms(part, diffusion()):
            reopened = decode(Term, encode(term), domain)
            assert reopened == term, f"{term} reopens as {reopened}."
            assert np.array_equal(reopened.values(sample), term.values(sample)), "Values change."

    def test_copies_are_kept_apart(self, part: Any) -> None:
        for term, _, sample in self._terms(part, diffusion()):
            both, alone = (term.values(Copies(sample, s)) for s in ((1.0, 1.5), (1.5,)))
            assert np.isrealobj(both), f"{term} is not real."
            assert np.allclose(both[1], alone[0]), (
                f"{term} mixes copies. The grid's axes come last: count them from the end."
            )

    def test_simulates_as_it_evaluates(self, part: Any) -> None:
        data = diffusion()
        for index, (term, domain, sample) in enumerate(self._terms(part, data)):
            rate, bend = (parse_term(text, domain) for text in ("u_t", "u_xx"))
            wanted = WEIGHT * np.std(rate.values(sample)) / np.std(term.values(sample))
            law = Equation(rate, (bend, term), (DIFFUSIVITY, float(wanted)))
            run = simulate([law], domain, data.isel(t=0), np.linspace(0, 0.5, 40))
            term, _, sample = self._terms(part, run)[index]
            rest = rate.values(sample) - DIFFUSIVITY * bend.values(sample)
            gap = (rest - wanted * term.values(sample))[8:-8, 8:-8]
            assert gap.std() < 0.02 * rest.std(), f"{term} simulates unlike its values."

    def _terms(self, part: Any, data: Any) -> list[tuple[Term, Domain, Sample]]:
        registry = installed_registry()
        registry.add(part)
        observations = equipped(read(data), registry.operators, None, None)
        domain, (sample,) = observations.domain, WeakForm(Request(observations)).samples
        return [(parse_term(text, domain), domain, sample) for text in self.formulas(part)]
