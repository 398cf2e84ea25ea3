"""From noisy data, through a real search, to the prediction of a start that it never saw."""

import pytest

import eqsmith
from eqsmith import datasets

OTHER_SOLITONS = {"speeds": (1.3, 0.7), "positions": (-9.0, -3.0), "duration": 10.0}


@pytest.mark.parametrize(
    ("name", "grid", "other_start"),
    [
        ("burgers", {"nx": 128, "nt": 64}, {"seed": 1}),
        ("kdv", {"nx": 256, "nt": 96}, OTHER_SOLITONS),
        ("reaction_diffusion", {"nx": 32, "nt": 40}, {"seed": 1}),
    ],
)
def test_an_equation_from_noisy_data_predicts_an_unseen_start(name, grid, other_start):
    make = datasets.DATASETS[name]
    result = eqsmith.discover(datasets.add_noise(make(**grid), 0.01))
    unseen = make(**grid, **other_start)
    predicted = result.simulate(unseen.isel(t=0), unseen["t"])
    for field, truth in unseen.items():
        assert ((predicted[field] - truth) ** 2).mean() ** 0.5 < 0.02 * truth.std()
