"""The contracts of the parts that decide which terms there are."""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from eqsmith.api.spatial import equipped
from eqsmith.builtin import eqsmith_gene_types
from eqsmith.builtin.installed import installed_registry
from eqsmith.data import read
from eqsmith.errors import InputError
from eqsmith.evaluation.survey import take_survey
from eqsmith.evaluation.weak_form import WeakForm
from eqsmith.model import Array, Call, Expression, Factor, Field, FieldAt, Number, Sample, Term
from eqsmith.model.encoding import decode, encode
from eqsmith.model.numeric import FUNCTIONS, OPERATORS, evaluate
from eqsmith.plugin.contracts import GeneType, MutatingGeneType, Request, Survey, TermFilter
from eqsmith.plugin.copies import Copies
from eqsmith.plugin.primitive import NestingGeneType, VaryingGeneType
from eqsmith.search.evolution.vocabulary import Vocabulary
from eqsmith.testing.contract import Contract, diffusion, spiral

WIDTHS = (0, 1, 2)
MOST_FACTORS = 40  # checked for each data set and width


class _OnData(Contract):
    def data(self) -> Sequence[Any]:
        """What the part is tried on. Override it if the part needs particular names or axes."""
        return [spiral(), diffusion()]

    def _surveys(self) -> Iterator[tuple[Any, list[Survey]]]:
        for data in self.data():
            observations = equipped(read(data), installed_registry().operators, None, None)
            samples = [_ReadOnly(s) for s in WeakForm(Request(observations)).samples]
            yield data, [take_survey(observations.domain, samples, width) for width in WIDTHS]


class GeneTypeContract(_OnData):
    """A gene type may refuse some of the data with an ``InputError``, but not all."""

    kind = "gene type"

    def test_offers_the_same_factors_each_time(self, part: GeneType) -> None:
        offers = [offer for _, offers in self._offers(part) for offer in offers]
        is_idle = not isinstance(part, NestingGeneType | VaryingGeneType)
        assert not is_idle or any(f for _, f in offers), "It offers nothing. Override `data`."
        for survey, factors in offers:
            assert all(isinstance(f, Factor) for f in factors), "It must offer Factor objects."
            assert factors == list(part.factors(survey)), "A second call gave other factors."

    def test_values_are_finite_where_valid(self, part: GeneType) -> None:
        for survey, factor in self._factors(part):
            values = _values(factor, survey)[_valid([factor], survey)]
            assert values.size, f"{factor} is valid nowhere."
            assert np.isrealobj(values), f"{factor} is not real."
            assert np.isfinite(values).all(), f"{factor} is not finite where it claims to be valid."

    def test_copies_are_kept_apart(self, part: GeneType) -> None:
        scales = (1.0, 1.001)
        for survey, factor in self._factors(part):
            shape, valid = (len(scales), *_grid(survey)), _valid([factor], survey)
            stacked = np.broadcast_to(factor.values(Copies(survey.sample, scales)), shape)
            for scale, copy in zip(scales, stacked, strict=True):
                alone = np.broadcast_to(factor.values(Copies(survey.sample, [scale])), shape)[0]
                assert np.allclose(copy[valid], alone[valid], 1e-9, 1e-12, equal_nan=True), (
                    f"{factor} mixes copies. The grid's axes come last: count them from the end."
                )

    def test_values_agree_with_the_formula(self, part: GeneType) -> None:
        for survey, factor in self._factors(part):
            if (written := _as_written(factor.expression, survey)) is None:
                continue
            valid = _valid([factor], survey)
            written = np.broadcast_to(written, valid.shape)[valid]
            gap = np.linalg.norm(_values(factor, survey)[valid] - written)
            assert gap <= 0.01 * np.linalg.norm(written), (
                f"The values of {factor} are not those of its formula, which is what gets "
                "printed and simulated."
            )

    def test_limits_of_validity_are_known_from_the_start(self, part: GeneType) -> None:
        for _, ((first, known), *wider) in self._offers(part):
            for survey, factors in wider:
                assert _valid(factors, survey)[_valid(known, first)].all(), (
                    "The rows are chosen once: offer factors of limited validity at width 0."
                )

    def test_constants_can_be_fitted(self, part: GeneType) -> None:
        for survey, factor in self._factors(part):
            _assert_bounded(factor)
            wanted = [c.value + 1e-3 * c.scale for c in factor.constants]
            moved = factor.with_constants(wanted)
            assert type(moved) is type(factor), f"`with_constants` changes the type of {factor}."
            assert [c.value for c in moved.constants] == wanted, f"{factor} ignores new constants."
            is_same = np.array_equal(_values(moved, survey), _values(factor, survey))
            assert not (wanted and is_same), f"The values of {factor} ignore its constants."
            fixed = factor.with_constants(map(Number, wanted))
            assert not fixed.constants, f"A Number must fix a constant of {factor} for good."

    def test_factors_can_be_saved(self, part: GeneType) -> None:
        for survey, factor in self._factors(part):
            reopened = decode(Factor, encode(factor), survey.domain)
            assert reopened == factor, f"{factor} reopens as {reopened}."

    def test_mutation_draws_only_from_its_generator(self, part: GeneType) -> None:
        if not isinstance(part, MutatingGeneType):
            return
        for seed, (survey, factor) in enumerate(self._factors(part)):
            first, second = (part.mutate(factor, survey, random.Random(seed)) for _ in range(2))
            assert isinstance(first, Factor), "`mutate` must return a Factor."
            assert first == second, "`mutate` must draw only from `rng`."
            _assert_bounded(first)

    def test_takes_part_in_a_search(self, part: GeneType) -> None:
        for data, _ in itertools.islice(self._offers(part), 1):
            self._search(data, genes=["fields", "derivatives", part], search="evolution")

    def _offers(self, part: GeneType) -> Iterator[tuple[Any, list[tuple[Survey, list[Factor]]]]]:
        for data, surveys in self._surveys():
            try:
                offers = [(survey, list(part.factors(survey))) for survey in surveys]
            except InputError:
                continue
            yield data, offers

    def _factors(self, part: GeneType) -> Iterator[tuple[Survey, Factor]]:
        for _, offers in self._offers(part):
            for survey, factors in offers:
                for factor in random.Random(0).sample(factors, min(len(factors), MOST_FACTORS)):
                    yield survey, factor


class TermFilterContract(_OnData):
    kind = "term filter"

    def test_answers_for_any_term_in_any_order(self, part: TermFilter) -> None:
        for _, (*_, survey) in self._surveys():
            domain, vocabulary = survey.domain, Vocabulary(eqsmith_gene_types(), survey, 3)
            terms = vocabulary.simplest(vocabulary.factors, 50)
            target = Term.of(domain.derivative(domain.modelled[0], domain.axes[0]))
            answers = [part.allows(term, target, domain) for term in terms]
            assert all(isinstance(a, bool | np.bool_) for a in answers), "Return True or False."
            assert any(answers), "It vetoes every term."
            again = [part.allows(term, target, domain) for term in reversed(terms)]
            assert answers == again[::-1], "Its answer must depend on its arguments alone."

    def test_takes_part_in_a_search(self, part: TermFilter) -> None:
        self._search(self.data()[0], plugins=[part])


@dataclass(frozen=True)
class _ReadOnly:
    """All factors share a sample's arrays, so writing to one must fail."""

    sample: Sample

    def field(self, field: Field) -> Array:
        values = self.sample.field(field)
        return np.broadcast_to(values, values.shape)

    def coordinate(self, name: str) -> Array:
        positions = self.sample.coordinate(name)
        return np.broadcast_to(positions, positions.shape)


def _grid(survey: Survey) -> tuple[int, ...]:
    return survey.sample.field(Field(survey.domain.fields[0])).shape


def _values(factor: Factor, survey: Survey) -> Array:
    return np.broadcast_to(factor.values(survey.sample), _grid(survey))


def _valid(factors: Sequence[Factor], survey: Survey) -> Array:
    valid = np.ones(_grid(survey), bool)
    for factor in factors:
        if (own := factor.valid(survey.sample)) is not None:
            valid &= own
    return valid


def _assert_bounded(factor: Factor) -> None:
    for constant in factor.constants:
        is_within = constant.low <= constant.value <= constant.high
        assert is_within, f"A constant of {factor} is outside its bounds."
        assert constant.scale > 0, f"A constant of {factor} needs a positive scale."


def _as_written(formula: Expression, survey: Survey) -> Any:
    """A formula's values, or None if it calls a function that only its plugin knows."""
    from scipy.interpolate import interpn

    if not isinstance(formula, Call | FieldAt):
        return evaluate(formula, survey.sample)
    arguments = [_as_written(argument, survey) for argument in formula.arguments]
    if any(argument is None for argument in arguments):
        return None
    if isinstance(formula, Call):
        function = OPERATORS.get(formula.name) or FUNCTIONS.get(formula.name)
        return function(*arguments) if function else None
    axes = [survey.sample.coordinate(axis).ravel() for axis in survey.domain.axes]
    points = np.stack([np.broadcast_to(a, _grid(survey)) for a in arguments], axis=-1)
    values = np.array(survey.sample.field(Field(formula.name)))
    return interpn(axes, values, points, bounds_error=False, fill_value=None)
