"""Coefficient error against noise, in the measures of the paper behind the "epde" preset.

Q_noise is the norm of the noise as a percentage of the clean field's. E_coeff is the Euclidean
distance between the found and the true coefficients, where an absent term has zero.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr
from common import Accuracy, print_table, start
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

import eqsmith
from eqsmith import datasets

CASES = {"Burgers": datasets.burgers, "KdV": datasets.kdv}
PRESETS = {"auto": "default", "epde": 'preset="epde"', "sindy": 'preset="sindy" (fixed library)'}
STYLES = {"auto": ("#0072b2", "o"), "epde": ("#d55e00", "s"), "sindy": ("#009e73", "^")}
LEVELS = (1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.1, 1, 10, 100)
PICTURE = Path(__file__).resolve().parents[1] / "docs" / "images" / "noise.png"


@dataclass(frozen=True)
class Point:
    """The draws of one method at one level of noise."""

    draws: Sequence[Accuracy]

    @property
    def quartiles(self) -> np.ndarray:
        return np.percentile([draw.distance for draw in self.draws], [25, 50, 75])

    @property
    def right(self) -> int:
        return sum(draw.is_right for draw in self.draws)

    def __str__(self) -> str:
        return f"{self.quartiles[1]:.2g} ({self.right}/{len(self.draws)})"


Curves = dict[str, dict[str, list[Point]]]  # by case, then by preset


def with_noise(clean: xr.Dataset, q_noise: float, seed: int) -> xr.Dataset:
    noise = np.random.default_rng(seed).standard_normal(clean.u.shape)
    noise *= q_noise / 100 * np.linalg.norm(clean.u) / np.linalg.norm(noise)
    return clean.assign(u=clean.u + noise)


def study(options: argparse.Namespace, curves: Curves) -> Iterator[list[object]]:
    for name in options.cases:
        clean, curves[name] = CASES[name](), {preset: [] for preset in PRESETS}
        for level in options.levels:
            draws = [with_noise(clean, level, seed) for seed in range(options.draws)]
            for preset, points in curves[name].items():
                results = (eqsmith.discover(draw, preset=preset) for draw in draws)
                points.append(Point([Accuracy.of(result, clean) for result in results]))
            yield [name, f"{level:g}%", *(points[-1] for points in curves[name].values())]


def draw(curves: Curves, levels: Sequence[float], path: Path) -> None:
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    panels = figure.subplots(1, len(curves), sharey=True, squeeze=False)[0]
    for panel, (name, presets) in zip(panels, curves.items(), strict=True):
        for preset, points in presets.items():
            colour, marker = STYLES[preset]
            low, median, high = np.transpose([point.quartiles for point in points])
            faces = [colour if 2 * p.right > len(p.draws) else "white" for p in points]
            panel.fill_between(levels, low, high, color=colour, alpha=0.15, linewidth=0)
            panel.loglog(levels, median, color=colour)
            panel.scatter(levels, median, c=faces, edgecolors=colour, marker=marker, zorder=3)
        panel.set(title=name, xlabel=r"$Q_\mathrm{noise}$ (% of the field's norm)")
        panel.set_xticks(levels[::2])
        panel.grid(alpha=0.25)
    panels[0].set_ylabel(r"$E_\mathrm{coeff}$ (median and quartiles)")
    keys = [Line2D([], [], color=c, marker=m, label=PRESETS[p]) for p, (c, m) in STYLES.items()]
    hollow = Line2D([], [], c="0.3", marker="o", mfc="white", ls="", label="mostly wrong terms")
    figure.legend(handles=[*keys, hollow], loc="outside lower center", ncols=4, frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--levels", nargs="+", type=float, default=LEVELS, help="Q_noise, in %%")
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--picture", type=Path, default=PICTURE)
    options = parser.parse_args()
    start()
    print("The median E_coeff, and in brackets the draws with exactly the right terms.")
    curves: Curves = {}
    print_table(["Data", "Q_noise", *PRESETS.values()], study(options, curves))
    draw(curves, options.levels, options.picture)


if __name__ == "__main__":
    main()
