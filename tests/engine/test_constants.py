import numpy as np
import pytest

import eqsmith
from eqsmith import Domain, DoubtKind, Equation, datasets, parse_term
from eqsmith.model import Model
from eqsmith.model.estimate import Estimate
from eqsmith.selection.coincidences import round_whole, tie_alike, tie_any
from eqsmith.selection.constraints import Constraints

ENZYME = {
    "S_t": {"S*E": -1.7, "C": 0.6},
    "E_t": {"S*E": -1.7, "C": 1.4},
    "C_t": {"S*E": 1.7, "C": -1.4},
    "P_t": {"C": 0.8},
}
EPIDEMIC = {"S_t": {"S*I": -1.6}, "I_t": {"S*I": 1.6, "I": -0.45}, "R_t": {"I": 0.45}}
TIMES = np.linspace(0, 8, 120)


def measured(solve, law, starts, noise=0.01):
    fields = [target[0] for target in law]
    runs = [solve(law, dict(zip(fields, start, strict=True)), TIMES) for start in starts]
    return datasets.add_noise(runs, noise, 0)


def drift(result, start, weights):
    path = result.simulate(start, TIMES)
    return np.ptp(sum(weight * path[name].values for name, weight in weights.items()))


@pytest.fixture(scope="module")
def epidemic(solve):
    return measured(solve, EPIDEMIC, [(0.95, 0.05, 0), (0.6, 0.3, 0.1), (0.5, 0.1, 0.4)])


def test_an_enzyme_has_three_rate_constants_and_keeps_its_mass(solve, holds, tmp_path):
    starts = [(2, 1, 0, 0), (1, 0.4, 0.3, 0.2), (3, 2, 0, 1), (4, 0.5, 0.1, 0)]
    result = eqsmith.discover(measured(solve, ENZYME, starts))
    holds(result, ENZYME)
    rates = sorted(result.parameters.values(), key=lambda own: abs(own.value))
    for own, true in zip(rates, [0.6, 0.8, 1.7], strict=True):
        assert abs(abs(own.value) - true) < 4 * own.standard_error < 0.05
    assert set(map(str, result.relations)) == {"E_t + C_t = 0", "S_t + C_t + P_t = 0"}
    assert drift(result, {"S": 5, "E": 1, "C": 0, "P": 0}, {"S": 1, "C": 1, "P": 1}) < 1e-12
    for reaction in ("S + E -> C at 1.", "C -> S + E at 0.", "C -> E + P at 0."):
        assert reaction in str(result)
    result.save(tmp_path / "enzyme.json")
    assert eqsmith.load(tmp_path / "enzyme.json") == result


def test_a_total_that_all_runs_share_is_reported(epidemic):
    result = eqsmith.discover(epidemic)
    (relation,) = (own for own in result.relations if str(own.target) == "S + I + R")
    assert relation.coefficients == pytest.approx([1], rel=2e-3)
    assert len(result.parameters) == 2


def test_a_sum_that_leaks_is_neither_reported_nor_made_exact(solve):
    runs = measured(solve, {"A_t": {"A": -0.7}, "B_t": {"A": 0.7, "B": -0.05}}, [(1, 0), (2, 3)])
    result = eqsmith.discover(runs)
    assert result.relations == ()
    doubts = eqsmith.discover(runs, conserved="A + B").doubts
    assert [d.kind for d in doubts if "A + B" in d.message] == [DoubtKind.UNEXPLAINED]


@pytest.mark.parametrize("options", [{}, {"forbid": {"R": ["I"]}, "search": "library"}])
def test_an_imposed_sum_holds_whether_or_not_the_terms_match(epidemic, holds, options):
    result = eqsmith.discover(epidemic, conserved="S + I + R", **options)
    holds(result, EPIDEMIC)
    assert drift(result, {"S": 3, "I": 1, "R": 0}, dict.fromkeys("SIR", 1)) < 1e-12


@pytest.mark.parametrize("text", ["S*I + R", "S", "S + I = 1", "S + Q", "S_t + I_t"])
def test_only_a_sum_of_fields_can_be_conserved(epidemic, text):
    with pytest.raises(eqsmith.InputError, match=r"conserved|Q"):
        eqsmith.Search(epidemic, conserved=text)


def test_a_whole_coefficient_is_exact_and_keeps_its_measured_error():
    result = eqsmith.discover(datasets.add_noise(datasets.oscillator(), 0.002, 0))
    (equation,) = result.equations
    assert equation.as_dict()["x"] == -4
    assert all(0 < own.standard_error < 0.01 for own in equation.uncertainties)
    assert len(result.parameters) == 1


@pytest.mark.parametrize(
    ("values", "error", "expected"),
    [
        ((1.002, -0.37), 0.002, (1, -0.37)),
        ((1.02, -0.37), 0.002, (1.02, -0.37)),
        ((1.02, -0.37), 0.02, (1.02, -0.37)),
        ((1.001, -0.37), 0.05, (1.001, -0.37)),
        ((0.6, -0.601), 0.001, (0.6005, -0.6005)),
        ((0.6, -0.601), 0.0001, (0.6, -0.601)),
        ((0.6, -0.601), 0.03, (0.6, -0.601)),
    ],
)
def test_a_tie_or_a_whole_number_must_be_a_feat(values, error, expected):
    left, *terms = (parse_term(text, Domain(("x",), "t", ())) for text in ("x_t", "x", "x**2"))
    model = Model.of([Equation(left, tuple(terms), values)])
    constraints = Constraints(Estimate(model, error**2 * np.eye(2)), 0)
    for step in (tie_alike, round_whole, tie_any):
        step(constraints)
    (equation,) = constraints.reduced()[0].model.equations()
    assert equation.coefficients == pytest.approx(expected, abs=1e-12)
