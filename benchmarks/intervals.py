"""How often 95% intervals hold the true values, and bands new samples, over draws of noise."""

import argparse
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from common import Accuracy, known_law, print_table, start
from scipy.integrate import solve_ivp

import eqsmith
from eqsmith import datasets

CASES = {
    "oscillator": lambda: datasets.oscillator(dt=0.05),
    "burgers": lambda: datasets.burgers(nt=101),
    "lotka_volterra": lambda: datasets.lotka_volterra(dt=0.1),
    "kdv": lambda: datasets.kdv(nx=512, nt=201),
}


@dataclass(frozen=True)
class Stated:
    """A model is fitted to all runs but the last, which it continues from ``history`` samples."""

    model: list[str]
    truth: dict[str, float]
    runs: list[xr.Dataset]
    history: int


def solved(rates: Any, first: Any, t: Any) -> Any:
    return solve_ivp(rates, t[[0, -1]], first, t_eval=t, rtol=1e-9, atol=1e-11).y


def logistic() -> Stated:
    t = np.linspace(0, 14, 30)
    courses = [500 / (1 + (500 / first - 1) * np.exp(-0.8 * t)) for first in (3, 40, 15)]
    runs = [xr.Dataset({"N": ("t", course)}, {"t": t}) for course in courses]
    return Stated(["N_t = r*N*(1 - N/K)"], {"r": 0.8, "K": 500}, runs, 10)


def epidemic() -> Stated:
    """Only the infected are counted."""

    def rates(_: float, y: Any) -> list[float]:
        return [0.5 * y[1] * y[0] - 0.2 * y[0], -0.5 * y[1] * y[0]]

    t = np.linspace(0, 50, 51)
    courses = [solved(rates, [0.01, susceptible], t)[0] for susceptible in (0.9, 1.3, 1.1)]
    runs = [xr.Dataset({"I": ("t", course)}, {"t": t}) for course in courses]
    return Stated(["S_t = -b*S*I", "I_t = b*S*I - g*I"], {"b": 0.5, "g": 0.2}, runs, 15)


def fisher(frames: int, history: int) -> Stated:
    t, x = np.linspace(0, 4, frames), np.linspace(0, 2 * np.pi, 48, endpoint=False)

    def rates(_: float, u: Any) -> Any:
        return 0.1 * np.fft.irfft(-(np.arange(25) ** 2) * np.fft.rfft(u)) + u * (1 - u)

    starts = [0.3 * np.exp(2 * np.cos(x - at) - 2) + 0.1 * np.cos(at * x) ** 2 for at in (1, 2)]
    runs = [xr.Dataset({"u": (("x", "t"), solved(rates, u, t))}, {"t": t, "x": x}) for u in starts]
    model = ["u_t = D*u_xx + r*u*(1 - u/K)"]
    return Stated(
        model, {"D": 0.1, "r": 1, "K": 1}, [run.transpose("t", "x") for run in runs], history
    )


STATED = {
    "logistic": logistic,
    "epidemic": epidemic,
    "fisher": lambda: fisher(frames=60, history=10),  # fitted on the weak form
    "fisher_8_frames": lambda: fisher(frames=8, history=2),  # fitted by simulation
}


def figures(share: float) -> list[str]:
    return [f"{share:.1%}", "yes" if 0.9 <= share <= 0.99 else "no"]


def stated_study(name: str, noise: float, draws: int) -> Iterator[list[object]]:
    case, inside = STATED[name](), 0.0
    held: Counter[str] = Counter()
    for draw in range(draws):
        seeds = range(draw * len(case.runs), (draw + 1) * len(case.runs))
        *seen, unseen = map(datasets.add_noise, case.runs, [noise] * len(seeds), seeds, strict=True)
        result = eqsmith.fit(case.model, seen)
        for parameter, value in case.truth.items():
            low, high = result.parameters[parameter].interval
            held[parameter] += low <= value <= high
        forecast = result.predict(unseen.isel(t=slice(case.history)), unseen["t"])
        within = (forecast.low <= unseen) & (unseen <= forecast.high)
        inside += float(within.isel(t=slice(case.history, None)).to_dataarray().mean())
    for parameter in case.truth:
        yield [name, f"the interval of `{parameter}`", *figures(held[parameter] / draws)]
    yield [name, "the band of a new run", *figures(inside / draws)]


def study(name: str, data: Any, noise: float, draws: int) -> Iterator[list[object]]:
    law, right = known_law(data), 0
    held: Counter[tuple[str, str]] = Counter()
    for seed in range(draws):
        result = eqsmith.discover(datasets.add_noise(data, noise, seed))
        right += Accuracy.of(result, data).is_right
        for equation in result.equations:
            for term, uncertainty in zip(equation.terms, equation.uncertainties, strict=True):
                key, (low, high) = (str(equation.target), str(term)), uncertainty.interval
                held[key] += key in law and low <= law[key] <= high
    for left, term in law:
        share = held[left, term] / draws
        yield [name, f"{right} of {draws}", f"`{term}` in `{left}`", *figures(share)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    usual = ["oscillator", "burgers", *STATED]
    parser.add_argument("--cases", nargs="+", choices=[*CASES, *STATED], default=usual)
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--noise", type=float, default=0.1)
    options = parser.parse_args()
    start()
    print(f"Noise is {options.noise:.0%}. A draw that loses a term counts against that term.")
    noise, draws = options.noise, options.draws
    if found := [name for name in options.cases if name in CASES]:
        print_table(
            ["Data", "Law found", "Coefficient", "Interval holds it", "From 90 to 99%"],
            (row for name in found for row in study(name, CASES[name](), noise, draws)),
        )
    if stated := [name for name in options.cases if name in STATED]:
        print_table(
            ["Stated model", "What", "Holds", "From 90 to 99%"],
            (row for name in stated for row in stated_study(name, noise, draws)),
        )


if __name__ == "__main__":
    main()
