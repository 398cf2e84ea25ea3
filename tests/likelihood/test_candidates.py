import numpy as np
import pytest

import eqsmith
from eqsmith import Call, Constant, Coordinate, Equation, Field, Term, datasets, parse_term
from eqsmith.evaluation.columns import Columns
from eqsmith.likelihood.correlated import CorrelatedLikelihood
from eqsmith.likelihood.fit import fit_and_round
from eqsmith.likelihood.optimiser import Linearisation
from eqsmith.likelihood.parameters import Parameters, rounded, with_values
from eqsmith.likelihood.regression import solve
from eqsmith.likelihood.rows import RowLikelihood
from eqsmith.likelihood.shooting import ShootingLikelihood, shoot
from eqsmith.likelihood.track import Track
from eqsmith.model.expression import QUARTER_TURN

SPRING = datasets.add_noise(datasets.oscillator(damping=0.3, dt=0.05), 0.02)


def rows_of(data):
    observations = eqsmith.read(data)
    return RowLikelihood(
        Columns(eqsmith.WeakForm(eqsmith.Request(observations)))
    ), observations.domain


def equation(domain, target, side):
    terms = tuple(parse_term(term, domain) for term in side)
    return Equation(parse_term(target, domain), terms, tuple(side.values()))


def fitted(rows, law, fixed=None):
    return rows.fit(law, rows.starting_weights(law.target), fixed or {})


def test_noise_in_a_column_does_not_shrink_its_coefficient():
    signal, noise, *draws = np.random.default_rng(0).standard_normal((10, 4000))
    column = np.array([signal + noise, 0 * signal, *draws])
    responses = np.array([column, np.outer([2] + [0] * 9, signal)])
    assert solve(responses, np.ones(4000))[0] == pytest.approx([1], abs=0.1)
    assert solve(responses, np.ones(4000), 1.0)[0] == pytest.approx([2], abs=0.15)


def test_only_the_law_fits_the_rows_to_their_noise():
    rows, domain = rows_of(SPRING)
    law = equation(domain, "x_tt", {"x": 0, "x_t": 0})
    fit = fitted(rows, law)
    assert fit.equation.as_dict() == pytest.approx({"x": -4, "x_t": -0.3}, rel=0.02)
    assert 0.5 < fit.misfit < 1.5
    assert fitted(rows, law, {"x": -3.0}).misfit > 20


def test_a_constant_inside_a_term_is_fitted():
    rows, domain = rows_of(SPRING)
    swing = Term.of(Call("+", (Field("x"), Call("*", (Constant(0.2), Field("x", ("t",)))))))
    start = Equation(parse_term("x_tt", domain), (swing,), ())
    weights = fitted(rows, start).state.weights
    (fit,) = fit_and_round(
        [start], lambda s: [rows.polishing(e, weights, {})() for e, _ in s], bool
    )
    assert fit.values == pytest.approx([-4, 0.075], rel=0.03)


@pytest.mark.parametrize(
    ("power", "error", "wanted"), [(3.01, 0.01, "x**3"), (3.01, 0.2, None), (2.5, 0.01, None)]
)
def test_only_a_constant_that_is_known_to_be_round_is_rounded(power, error, wanted):
    terms = rounded([Term.of(Call("**", (Field("x"), Constant(power))))], np.array([error]))
    assert (terms and str(terms[0])) == wanted


def test_half_a_turn_of_phase_goes_into_the_sign():
    wave = Term.of(Call("sin", (Call("+", (Coordinate("t"), Constant(3.3, unit=QUARTER_TURN))),)))
    system = [Equation(Term.of(Field("x", ("t",))), (wave,), (2.0,))]
    parameters, linear = Parameters(system, [{}]), Linearisation(np.ones(3), np.eye(2, 3) + 1)
    values, covariance = parameters.settled(parameters.values, linear)
    assert values == pytest.approx([-2, 3.3 - np.pi])
    assert covariance[0, 1] == pytest.approx(-linear.covariance()[0, 1])
    assert with_values(system, values)[0].terms[0].constants[0].value == values[1]


def test_the_full_covariance_brings_a_rough_fit_to_the_noise():
    rows, domain = rows_of(datasets.add_noise(datasets.burgers(), 0.3))
    rough = fitted(rows, equation(domain, "u_t", {"u_xx": 0, "u*u_x": 0}))
    fit = CorrelatedLikelihood(rows.columns.noisy.correlated_rows()).job(rough, {})()
    assert 0.6 < fit.misfit < 1.2  # the loading of the diagonal keeps it low
    assert (np.abs(fit.values - [0.1, -1]) < 4 * fit.standard_errors(fit.values)).all()


def test_shooting_finds_the_law_from_a_poor_start_and_refuses_a_hopeless_one():
    rows, domain = rows_of(SPRING)
    track = Track(rows.columns.noisy.series(), domain)
    shot = shoot(track, [equation(domain, "x_tt", {"x": -3.5, "x_t": -0.1})], [{}], {})
    assert shot.misfit == pytest.approx(1, abs=0.3)
    assert (np.abs(shot.values - [-4, -0.3]) < 4 * np.sqrt(shot.covariance.diagonal())).all()
    likelihood = ShootingLikelihood(shot, 0, [{}], 0.0)
    assert likelihood.job(equation(domain, "x_tt", {"x": -4}), shot) is None
    longer = likelihood.job(equation(domain, "x_tt", {"x": -4, "x_t": 0, "x**3": 0}), shot)()
    assert longer.misfit == pytest.approx(shot.misfit, abs=likelihood.chance)


def test_a_needless_term_is_fitted_on_the_tangent_as_by_shooting():
    rows, domain = rows_of(SPRING)
    track = Track(rows.columns.noisy.series(), domain)
    shot = shoot(track, [equation(domain, "x_tt", {"x": -3.5, "x_t": -0.1})], [{}], {})
    longer = equation(domain, "x_tt", {"x": -4, "x_t": -0.3, "x**2": 0})
    quick = ShootingLikelihood(shot, 0, [{}], 0.0).job(longer, shot)()
    full = shoot(track, [longer], [{}], shot.defects.path)
    assert quick.state.defects is shot.defects
    assert quick.misfit == pytest.approx(full.misfit, abs=1 / track.count)
    assert (np.abs(quick.values - full.values) < np.sqrt(full.covariance.diagonal())).all()


@pytest.mark.parametrize("stem", [{"u_xx": 0.1, "u*u_x": -1}, {"u*u_x": -1}])
def test_a_stem_s_covariance_gives_the_longer_equation_s_own_misfit(stem):
    rows, domain = rows_of(datasets.add_noise(datasets.burgers(nx=128, nt=64), 0.2))
    likelihood = CorrelatedLikelihood(rows.columns.noisy.correlated_rows())
    short = likelihood.job(fitted(rows, equation(domain, "u_t", stem)), {})()
    rough = fitted(rows, equation(domain, "u_t", {"u_xx": 0.1, "u*u_x": -1, "u**2": 0}))
    quick, full = (likelihood.job(rough, {}, own)() for own in (short, None))
    assert quick.misfit == pytest.approx(full.misfit, abs=2 / likelihood.rows)
