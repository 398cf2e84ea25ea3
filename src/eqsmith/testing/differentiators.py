"""The contract of differentiators."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from eqsmith.data import read
from eqsmith.errors import InputError
from eqsmith.model import Array, Domain, Factor, Field, Sample, Term, parse_term
from eqsmith.plugin.contracts import Differentiator, Discretisation, Request
from eqsmith.testing.contract import DIFFUSIVITY, Contract, diffusion, spiral

DOMAIN = Domain(("u",), "t", ("x",))


class DifferentiatorContract(Contract):
    kind = "differentiator"
    tolerance = 0.02  # the share of the left side that a true law may leave on clean data

    def test_gives_one_weight_and_one_value_per_row(self, part: Differentiator) -> None:
        rows = part.discretise(Request(read(diffusion())))
        assert isinstance(rows, Discretisation), "It needs `weights`, `samples` and `column`."
        assert np.ndim(rows.weights) == 1, "The weights must be one number per row."
        assert (np.asarray(rows.weights) >= 0).all(), "No weight may be negative or NaN."
        for text in ("1", "x", "u", "u*u_x", "u_tx", "sin(u)"):
            column = _column(rows, text)
            assert column.shape == np.shape(rows.weights), f"{text} has not one value per row."
            assert np.isfinite(column).all(), f"The column of {text} is not finite."

    def test_a_partial_equation_holds(self, part: Differentiator) -> None:
        self._assert_diffuses(part, Request(read(diffusion())))

    def test_an_ordinary_equation_holds(self, part: Differentiator) -> None:
        observations = read(spiral())
        rows = part.discretise(Request(observations))
        left, one, x, y = (_column(rows, t, observations.domain) for t in ("x_t", "1", "x", "y"))
        self._assert_balanced(rows, left, one - 0.1 * x - y)

    def test_runs_may_have_different_grids(self, part: Differentiator) -> None:
        self._assert_diffuses(part, Request(read([diffusion(), diffusion(np.linspace(0, 1, 45))])))

    def test_uneven_steps_are_handled_or_refused(self, part: Differentiator) -> None:
        even = np.linspace(0, 1, 60)
        with suppress(InputError):
            self._assert_diffuses(part, Request(read(diffusion(even + even**2))))

    def test_rows_keep_to_where_factors_are_valid(self, part: Differentiator) -> None:
        late = _Late(Field("u"))
        rows = part.discretise(Request(read(diffusion()), valid=late.valid))
        gap = np.linalg.norm(rows.column(Term((late,))) - _column(rows, "u"))
        assert gap <= 1e-6 * np.linalg.norm(_column(rows, "u")), "It ignores `request.valid`."

    def test_an_undefined_term_is_marked_not_raised(self, part: Differentiator) -> None:
        rows = part.discretise(Request(read(diffusion())))
        with np.errstate(all="ignore"):
            column = _column(rows, "log(u)")
        assert not np.isfinite(column).all(), "The column of log(u) must hold NaN where u < 0."

    def test_repeats_and_leaves_the_data_alone(self, part: Differentiator) -> None:
        request = Request(read(diffusion()))
        first, second = (_column(part.discretise(request), "u*u_x") for _ in range(2))
        after = np.asarray(request.observations.runs[0].fields["u"])
        assert np.array_equal(after, diffusion()["u"]), "It changed the data."
        assert np.array_equal(first, second), "It must draw only from `request.seed`."

    def test_takes_part_in_a_search(self, part: Differentiator) -> None:
        self._assert_finds_diffusion(differentiator=part, regressor="stlsq")

    def _assert_diffuses(self, part: Differentiator, request: Request) -> None:
        rows = part.discretise(request)
        self._assert_balanced(rows, _column(rows, "u_t"), DIFFUSIVITY * _column(rows, "u_xx"))

    def _assert_balanced(self, rows: Discretisation, left: Array, right: Array) -> None:
        share = np.sqrt(rows.weights @ (left - right) ** 2 / (rows.weights @ left**2))
        assert share < self.tolerance, f"A true law leaves {share:.2g} of its left side."


def _column(rows: Discretisation, text: str, domain: Domain = DOMAIN) -> Array:
    return np.asarray(rows.column(parse_term(text, domain)))


@dataclass(frozen=True, eq=False)
class _Late(Factor):
    """The field itself where it is valid, and nonsense before."""

    def values(self, sample: Sample) -> Any:
        return np.where(self.valid(sample), super().values(sample), 1e3)

    def valid(self, sample: Sample) -> Array:
        return sample.coordinate("t") > 0.4
