"""Time one peer on one array. ``peers.py`` runs this in the peers' environment.

Arguments: the peer, an ``.npz`` file with t, x and u(t, x), and the JSON file to write. Equations
are written as terms with coefficients that sum to zero, spelled as eqsmith spells them.
"""

import json
import random
import re
import sys
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

Timed = tuple[float, list[dict[str, float]]]


def spelled(factors: Iterable[tuple[str, int]]) -> str:
    powers: Counter[str] = Counter()
    for name, power in factors:
        powers[name] += power
    return "*".join(f if n == 1 else f"{f}**{n}" for f, n in sorted(powers.items())) or "1"


def run_pysindy(t: np.ndarray, x: np.ndarray, u: np.ndarray) -> Timed:
    import pysindy

    start = time.perf_counter()
    library = pysindy.WeakPDELibrary(
        function_library=pysindy.PolynomialLibrary(degree=3, include_bias=False),
        derivative_order=4,
        spatiotemporal_grid=np.stack(np.meshgrid(x, t, indexing="ij"), axis=-1),
        include_bias=True,
        K=1000,
        H_xt=[np.ptp(x) / 8, np.ptp(t) / 8],
    )
    # Half the smallest true coefficient: a user who knew the answer could do no better.
    optimizer = pysindy.STLSQ(threshold=0.05, alpha=1e-12)
    model = pysindy.SINDy(feature_library=library, optimizer=optimizer)
    model.fit(u.T[..., None], t=t, feature_names=["u"])
    seconds = time.perf_counter() - start
    equation = {"u_t": -1.0}
    for name, value in zip(model.get_feature_names(), model.coefficients()[0], strict=True):
        factors = re.findall(r"(u(?:_1+)?)(?:\^(\d))?", name)
        equation[spelled((f.replace("1", "x"), int(n or 1)) for f, n in factors)] = float(value)
    return seconds, [{term: value for term, value in equation.items() if value}]


def run_epde(t: np.ndarray, x: np.ndarray, u: np.ndarray) -> Timed:
    import epde

    start = time.perf_counter()
    grids = np.meshgrid(t, x, indexing="ij")
    search = epde.EpdeSearch(boundary=10, dimensionality=1, coordinate_tensors=grids)
    search.set_preprocessor(preprocessor_kwargs={"mp_poolsize": 1})
    search.set_moeadd_params(population_size=16, training_epochs=15)
    search.fit(
        u,
        variable_names=["u"],
        max_deriv_order=(2, 3),
        equation_terms_max_number=5,
        equation_factors_max_number={"factors_num": [1, 2], "probas": [0.65, 0.35]},
        eq_sparsity_interval=(1e-5, 1e-1),
    )
    seconds = time.perf_counter() - start
    front = search.equations(only_print=False, only_str=True)[0]
    return seconds, [epde_equation(text.splitlines()[0]) for text in front]


def epde_equation(text: str) -> dict[str, float]:
    """From text such as ``0.1 * d^2u/dx1^2{power: 1.0} + 0.0 = du/dx0{power: 1.0}``."""
    right, target = text.split(" = ")
    equation = {}
    for part in [*right.split(" + "), f"-1 * {target}"]:
        number, _, term = part.partition(" * ")
        factors = re.findall(r"u(?:/dx(\d)(?:\^(\d))?)?\{power: ([\d.]+)\}", term)
        name = spelled(
            ("u_" + "tx"[int(axis)] * int(order or 1) if axis else "u", int(float(power)))
            for axis, order, power in factors
        )
        # EPDE always fits an intercept, so a negligible one is not held against it.
        if abs(float(number)) > (0 if factors else 1e-3):
            equation[name] = float(number)
    return equation


def main() -> None:
    peer, source, answer = sys.argv[1:]
    np.random.seed(0)
    random.seed(0)
    seconds, equations = {"pysindy": run_pysindy, "epde": run_epde}[peer](**np.load(source))
    Path(answer).write_text(json.dumps({"seconds": seconds, "equations": equations}))


if __name__ == "__main__":
    main()
