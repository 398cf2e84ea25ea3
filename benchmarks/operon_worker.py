"""Run Operon on one system. ``evolution.py`` runs this in Operon's environment.

Arguments: an ``.npz`` file with states, rates, CPU seconds and a seed, and the JSON file to write.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

SYMBOLS = "add,sub,mul,div,constant,variable,square,sqrt,pow,exp,log,sin,cos,abs,tanh,fmax"
TRIAL = 20_000  # evaluations


def formula(states: np.ndarray, rate: np.ndarray, evaluations: int, seed: int) -> str:
    from pyoperon.sklearn import SymbolicRegressor

    regressor = SymbolicRegressor(
        allowed_symbols=SYMBOLS,
        objectives=["r2", "length"],
        optimizer_iterations=5,
        population_size=300,
        max_length=25,
        generations=10**6,
        max_evaluations=evaluations,
        model_selection_criterion="bayesian_information_criterion",
        random_state=seed,
    ).fit(states.T, rate)
    return regressor.get_model_string(regressor.model_, 9).replace("^", "**")


def main() -> None:
    source, answer = sys.argv[1:]
    given = np.load(source)
    states, rates, seed = given["states"], given["rates"], int(given["seed"])
    # Operon's own limit reads the wall clock, so CPU time is turned into evaluations.
    formula(states, rates[0], 1000, seed)
    started = time.process_time()
    formula(states, rates[0], TRIAL, seed)
    evaluations = int(TRIAL * given["seconds"] / len(rates) / (time.process_time() - started))
    Path(answer).write_text(json.dumps([formula(states, r, evaluations, seed) for r in rates]))


if __name__ == "__main__":
    main()
