import numpy as np
import pytest

import eqsmith
from eqsmith import datasets
from eqsmith.builtin.differentiators.differences import FiniteDifference
from eqsmith.likelihood.stated_rows import fit_to_rows
from eqsmith.model.stating import read_model
from eqsmith.selection.adequacy import is_explained

BURGERS = datasets.burgers()


def fitted(law, noise=0.05, seed=0, discretise=eqsmith.WeakForm, data=BURGERS):
    observations = eqsmith.read(datasets.add_noise(data, noise, seed))
    model = read_model(law, observations.domain)
    return fit_to_rows(model, discretise(eqsmith.Request(observations, seed)))


def test_errors_are_as_large_as_they_are_said_to_be():
    draws = [fitted("u_t = D*u_xx - c*u*u_x", 0.2, seed).estimate for seed in range(12)]
    scores = [(e.model.values - [0.1, 1]) / np.sqrt(e.covariance.diagonal()) for e in draws]
    assert 0.6 < np.sqrt(np.mean(np.square(scores))) < 1.6


def test_parameters_may_be_nonlinear():
    found = fitted("u_t = u_xx/R - c*tanh(k*u)*u_x")
    values = dict(zip(found.estimate.model.names, found.estimate.model.values, strict=True))
    assert (values["R"], values["c"] * values["k"]) == pytest.approx((10, 1), rel=0.05)
    assert is_explained(found.fits[0], found.chance)


def test_a_missing_term_is_not_explained():
    found = fitted("u_t = D*u_xx")
    assert not is_explained(found.fits[0], found.chance)


def test_only_the_product_of_two_factors_is_told():
    estimate = fitted("u_t = a*b*u_xx - u*u_x").estimate
    assert estimate.model.values.prod() == pytest.approx(0.1, rel=0.03)
    assert (np.sqrt(estimate.covariance.diagonal()) > 100 * np.abs(estimate.model.values)).all()


def test_a_model_without_parameters_is_only_measured():
    found = fitted("u_t = 0.1*u_xx - u*u_x")
    assert found.fits[0].misfit == pytest.approx(1, abs=0.4)


def test_equations_may_share_a_parameter_where_the_noise_is_unknown():
    laws = ["x_t = s*(y - x)", "y_t = x*(2.8*s - z) - y"]
    found = fitted(laws, 0, discretise=FiniteDifference().discretise, data=datasets.lorenz())
    assert found.estimate.model.values == pytest.approx([10], rel=0.02)
    assert found.fits[1].misfit is None
