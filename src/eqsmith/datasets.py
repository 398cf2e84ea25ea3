"""Data with a known law, which is kept as text in ``attrs["law"]``: one equation a line.

Closed forms are used where they exist; the rest is simulated.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, overload

import numpy as np
import xarray as xr

from eqsmith.errors import InputError
from eqsmith.model import Array, Domain, Equation, parse_term
from eqsmith.simulation import simulate

Law = Mapping[str, Mapping[str, float]]  # for each left side, the terms and their coefficients
Starts = Sequence[tuple[float, float]]


def burgers(*, nx: int = 256, nt: int = 256, duration: float = 10.0, seed: int = 0) -> xr.Dataset:
    """Waves that steepen and decay on the periodic [-8, 8), by the Cole-Hopf transform."""
    t, x = np.linspace(0, duration, nt), np.linspace(-8, 8, nx, endpoint=False)
    viscosity, rng = 0.1, np.random.default_rng(seed)
    fine, k = np.linspace(-8, 8, 128, endpoint=False), np.pi / 8 * np.arange(64)
    sizes, phases = rng.uniform(0.5, 1, 3), 2 * np.pi * rng.random(3)
    sizes *= 0.25 / np.linalg.norm(sizes)  # steeper fronts would outrun the default grid
    potential = -np.cos(np.outer(fine, k[1:4]) + phases) @ (sizes / k[1:4])
    # u = -2 viscosity phi_x / phi, where phi obeys the heat equation.
    modes = np.fft.rfft(np.exp(-potential / (2 * viscosity)))[:64] * np.where(k, 2, 1)
    modes = modes * np.exp(-viscosity * np.outer(t, k**2))
    waves = np.exp(1j * np.outer(k, x + 8))
    u = -2 * viscosity * ((1j * k * modes) @ waves).real / (modes @ waves).real
    return _field({"u_t": {"u*u_x": -1, "u_xx": viscosity}}, u, t, x)


def kdv(
    *,
    nx: int = 1024,
    nt: int = 384,
    duration: float = 12.0,
    speeds: tuple[float, float] = (1.0, 0.5),
    positions: tuple[float, float] = (-8.0, -2.5),
) -> xr.Dataset:
    """A fast soliton that overtakes a slow one on [-18, 18), by Hirota's formula."""
    t, x = np.linspace(0, duration, nt), np.linspace(-18, 18, nx, endpoint=False)
    k = np.sqrt(speeds)
    a, b = (k[i] * (x - positions[i] - speeds[i] * t[:, None]) for i in range(2))
    # u = 2 (log f)_xx for a sum f of exponentials, which is twice the variance of their slopes.
    exponents = np.array([0 * a, a, b, a + b + 2 * np.log(abs(k[0] - k[1]) / k.sum())])
    shares = np.exp(exponents - exponents.max(axis=0))
    shares /= shares.sum(axis=0)
    slopes = np.array([0, *k, k.sum()])[:, None, None]
    u = 2 * (shares * (slopes - (shares * slopes).sum(axis=0)) ** 2).sum(axis=0)
    return _field({"u_t": {"u*u_x": -6, "u_xxx": -1}}, u, t, x)


def soliton(
    *, nx: int = 512, nt: int = 128, duration: float = 8.0, speed: float = 1.0
) -> xr.Dataset:
    """One KdV soliton. It obeys u_t = -speed*u_x as well, so it cannot settle its law."""
    t, x = np.linspace(0, duration, nt), np.linspace(-20, 20, nx, endpoint=False)
    u = speed / 2 / np.cosh(np.sqrt(speed) / 2 * (x + 4 - speed * t[:, None])) ** 2
    return _field({"u_t": {"u*u_x": -6, "u_xxx": -1}}, u, t, x)


def wave(
    *, nx: int = 192, nt: int = 100, duration: float = 10.0, c: float = 2.0, seed: int = 0
) -> xr.Dataset:
    """Two profiles that travel in opposite directions at 1/c on the periodic [0, 10)."""
    t, x = np.linspace(0, duration, nt), np.linspace(0, 10, nx, endpoint=False)
    rng, travelled = np.random.default_rng(seed), t[:, None] / c
    u = sum(_harmonics((x + way * travelled) / 10, rng).sum(axis=-1) for way in (-1, 1))
    return _field({"u_tt": {"u_xx": 1 / c**2}}, u, t, x)


def heat(
    *, nx: int = 128, nt: int = 128, duration: float = 2.0, diffusivity: float = 0.1, seed: int = 0
) -> xr.Dataset:
    """Harmonics that decay on the periodic [0, 10)."""
    t, x = np.linspace(0, duration, nt), np.linspace(0, 10, nx, endpoint=False)
    harmonics = _harmonics(x / 10, np.random.default_rng(seed))
    wavenumbers = 2 * np.pi / 10 * np.arange(1, harmonics.shape[-1] + 1)
    u = np.exp(-diffusivity * t[:, None] * wavenumbers**2) @ harmonics.T
    return _field({"u_t": {"u_xx": diffusivity}}, u, t, x)


def kuramoto_sivashinsky(
    *, nx: int = 256, nt: int = 256, duration: float = 64.0, length: float = 64.0, seed: int = 0
) -> xr.Dataset:
    """Chaos in space and time on a periodic line."""
    x = np.linspace(0, length, nx, endpoint=False)
    u = _harmonics(x / length, np.random.default_rng(seed)).sum(axis=-1)
    law = {"u_t": {"u*u_x": -1, "u_xx": -1, "u_xxxx": -1}}
    return _simulated(law, xr.Dataset({"u": ("x", u)}, {"x": x}), np.linspace(0, duration, nt))


def reaction_diffusion(
    *, nx: int = 64, nt: int = 100, duration: float = 4.0, seed: int = 0
) -> xr.Dataset:
    """An activator and its inhibitor (FitzHugh-Nagumo) on the periodic square of side 10."""
    x = np.linspace(0, 10, nx, endpoint=False)
    rng = np.random.default_rng(seed)
    lines = _harmonics(x / 10, rng)[:, :3], _harmonics(x / 10, rng)[:, :3]
    bases = [np.column_stack([np.ones(nx), line]) for line in lines]
    u, v = (bases[0] @ rng.standard_normal((4, 4)) @ bases[1].T for _ in range(2))
    fields = {"u": (("x", "y"), 0.6 * u / u.std()), "v": (("x", "y"), 0.3 * v / v.std())}
    law = {
        "u_t": {"u": 1, "u**3": -1, "v": -1, "u_xx": 0.1, "u_yy": 0.1},
        "v_t": {"u": 0.8, "v": -0.4, "v_xx": 0.2, "v_yy": 0.2},
    }
    return _simulated(law, xr.Dataset(fields, {"x": x, "y": x}), np.linspace(0, duration, nt))


def oscillator(
    *,
    damping: float = 0.3,
    starts: Starts = ((1.0, 0.0), (0.0, 2.0), (-0.5, 1.0), (2.0, -1.0)),
    dt: float = 0.01,
    duration: float = 10.0,
) -> list[xr.Dataset]:
    """The positions of a damped spring, one run for each start (position, velocity)."""
    t = _times(dt, duration)
    # Exact to rounding, so that an undamped orbit keeps its energy. sinc covers critical damping.
    phase, decay = np.sqrt(complex(4 - damping**2 / 4)) * t, np.exp(-damping * t / 2)
    even, odd = (decay * np.cos(phase)).real, (decay * t * np.sinc(phase / np.pi)).real
    law = {"x_tt": {"x": -4, "x_t": -damping}}
    runs = [x * even + (v + damping * x / 2) * odd for x, v in starts]
    return [_with_law(xr.Dataset({"x": ("t", run)}, {"t": t}), law) for run in runs]


def pendulum(
    *, starts: Starts = ((1.5, 0.0), (0.75, 0.0)), dt: float = 0.01, duration: float = 10.0
) -> list[xr.Dataset]:
    """The angles of a pendulum, one run for each start (angle, angular velocity)."""
    law, t = {"x_tt": {"sin(x)": -4}}, _times(dt, duration)
    return [_simulated(law, xr.Dataset({"x": x, "x_t": v}), t) for x, v in starts]


def lorenz(
    *, start: Sequence[float] = (-8.0, 7.0, 27.0), dt: float = 0.005, duration: float = 10.0
) -> xr.Dataset:
    """Lorenz's chaotic convection model."""
    law: Law = {
        "x_t": {"x": -10, "y": 10},
        "y_t": {"x": 28, "y": -1, "x*z": -1},
        "z_t": {"z": -8 / 3, "x*y": 1},
    }
    return _simulated(law, xr.Dataset(dict(zip("xyz", start, strict=True))), _times(dt, duration))


def lorenz96(
    *, n: int = 6, forcing: float = 8.0, dt: float = 0.005, duration: float = 10.0, seed: int = 0
) -> xr.Dataset:
    """A ring of ``n`` variables, x1 to xn, each driven by its neighbours."""
    if n < 4:
        raise InputError(f"Lorenz-96 needs at least 4 variables, not {n}.")
    x = [f"x{index + 1}" for index in range(n)]
    law = {
        f"{x[i]}_t": {
            "1": forcing,
            x[i]: -1,
            f"{x[i - 1]}*{x[(i + 1) % n]}": 1,
            f"{x[i - 1]}*{x[i - 2]}": -1,
        }
        for i in range(n)
    }
    start = dict(zip(x, np.random.default_rng(seed).normal(2, 3, n), strict=True))
    return _simulated(law, xr.Dataset(start), _times(dt, duration))


def lotka_volterra(
    *, start: tuple[float, float] = (10.0, 5.0), dt: float = 0.02, duration: float = 30.0
) -> xr.Dataset:
    """Prey ``x`` and predators ``y``."""
    law = {"x_t": {"x": 1.1, "x*y": -0.4}, "y_t": {"y": -0.4, "x*y": 0.1}}
    return _simulated(law, xr.Dataset({"x": start[0], "y": start[1]}), _times(dt, duration))


def delayed_logistic(
    *,
    rate: float = 0.9,
    delay: float = 2.0,
    start: float = 0.2,
    dt: float = 0.02,
    duration: float = 60.0,
) -> xr.Dataset:
    """A population that feels its crowding late (Hutchinson). It is constant before t = 0."""
    law = {"x_t": {"x": rate, f"x*x(t - {float(delay)})": -rate}}
    return _simulated(law, xr.Dataset({"x": start}), _times(dt, duration))


DATASETS: dict[str, Callable[..., xr.Dataset | list[xr.Dataset]]] = {
    "burgers": burgers,
    "kdv": kdv,
    "soliton": soliton,
    "wave": wave,
    "heat": heat,
    "kuramoto_sivashinsky": kuramoto_sivashinsky,
    "reaction_diffusion": reaction_diffusion,
    "oscillator": oscillator,
    "pendulum": pendulum,
    "lorenz": lorenz,
    "lorenz96": lorenz96,
    "lotka_volterra": lotka_volterra,
    "delayed_logistic": delayed_logistic,
}


@overload
def add_noise(data: xr.Dataset, level: float, seed: int = 0) -> xr.Dataset: ...
@overload
def add_noise(data: Sequence[xr.Dataset], level: float, seed: int = 0) -> list[xr.Dataset]: ...
def add_noise(data: Any, level: float, seed: int = 0) -> Any:
    """A copy with Gaussian noise of ``level`` times each field's standard deviation in its run."""
    if not 0 <= level < np.inf:
        raise InputError(f"The noise level is a share such as 0.1 for 10%; it cannot be {level}.")
    rng = np.random.default_rng(seed)

    def noisy(run: xr.Dataset) -> xr.Dataset:
        draws = {n: level * float(f.std()) * rng.standard_normal(f.shape) for n, f in run.items()}
        return run.copy(data={name: run[name].values + draw for name, draw in draws.items()})

    return noisy(data) if isinstance(data, xr.Dataset) else [noisy(run) for run in data]


def _times(dt: float, duration: float) -> Array:
    return dt * np.arange(round(duration / dt) + 1)


def _harmonics(turns: Array, rng: np.random.Generator) -> Array:
    """The first harmonics of period one along a new last axis, with random sizes and phases."""
    orders = np.arange(1, 7)
    sizes = rng.uniform(0.5, 1, len(orders)) / orders
    return sizes * np.sin(2 * np.pi * (turns[..., None] * orders + rng.random(len(orders))))


def _equations(law: Law, data: xr.Dataset) -> tuple[list[Equation], Domain]:
    fields = tuple(target.partition("_")[0] for target in law)
    domain = Domain(fields, "t", tuple(str(axis) for axis in data.dims if axis != "t"))
    equations = [
        Equation(
            parse_term(target, domain),
            tuple(parse_term(term, domain) for term, value in terms.items() if value),
            tuple(float(value) for value in terms.values() if value),
        )
        for target, terms in law.items()
    ]
    return equations, domain


def _with_law(data: xr.Dataset, law: Law) -> xr.Dataset:
    return data.assign_attrs(law="\n".join(e.text for e in _equations(law, data)[0]))


def _field(law: Law, u: Any, t: Array, x: Array) -> xr.Dataset:
    return _with_law(xr.Dataset({"u": (("t", "x"), u)}, {"t": t, "x": x}), law)


def _simulated(law: Law, start: xr.Dataset, t: Array) -> xr.Dataset:
    return _with_law(simulate(*_equations(law, start), start, t), law)
