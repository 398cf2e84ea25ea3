import numpy as np
import pytest

from eqsmith.likelihood.optimiser import Linearisation, minimise

T = np.linspace(0, 4, 40)


class Decay:
    def linearise(self, values, latent):
        size, rate = values
        curve = np.exp(-rate * T)
        jacobian = np.array([curve, -size * T * curve])
        return Linearisation(size * curve - 3 * np.exp(-0.7 * T), jacobian)


def test_a_far_start_reaches_the_optimum():
    optimum = minimise(Decay(), np.array([0.1, 9.0]), rounds=60, negligible=1e-24)
    assert optimum.converged
    assert optimum.values == pytest.approx([3, 0.7])


def test_a_bound_holds_its_parameter_and_the_others_adapt():
    bounds = np.array([0, 1.0]), np.array([9, 2.0])
    optimum = minimise(Decay(), np.array([1.0, 1.5]), bounds, tolerance=1e-12)
    best = 3 * np.exp(-1.7 * T).sum() / np.exp(-2 * T).sum()
    assert optimum.values == pytest.approx([best, 1.0])


def test_the_covariance_inverts_the_normal_matrix():
    linear = Decay().linearise(np.array([3, 0.7]), None)
    assert linear.covariance() == pytest.approx(np.linalg.inv(linear.jacobian @ linear.jacobian.T))


def test_an_undefined_start_gives_nothing():
    assert minimise(Decay(), np.array([np.nan, 1.0])) is None
