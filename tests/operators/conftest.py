import numpy as np
import pytest
import xarray as xr
from scipy import fft


def periodic_flow(
    size=32, dimensions=2, viscosity=0.05, frames=25, end=1.5, seed=0, force=None, is_pressed=True
):
    """U_t = -advect(U, U) + viscosity*laplacian(U) + force, less a pressure's gradient.

    ``viscosity`` may have one value for each axis, and ``force`` takes the velocity and the grid.
    """
    x, axes = np.arange(size) * 2 * np.pi / size, tuple(range(-dimensions, 0))
    grid = np.meshgrid(*[x] * dimensions, indexing="ij")
    whole, half = fft.fftfreq(size, 1 / size), fft.rfftfreq(size, 1 / size)
    k = np.array(np.meshgrid(*[whole] * (dimensions - 1), half, indexing="ij"))
    squared = (k**2).sum(axis=0)
    decay = np.tensordot(np.broadcast_to(viscosity, dimensions), k**2, 1)

    def pressed(modes):
        return modes - is_pressed * k * (k * modes).sum(axis=0) / np.maximum(squared, 1)

    def rate(modes):
        u = fft.irfftn(modes, axes=axes)
        push = -sum(u[i] * fft.irfftn(1j * k[i] * modes, axes=axes) for i in range(dimensions))
        push = push + (force(u, grid) if force else 0)
        return pressed(fft.rfftn(push, axes=axes)) * (squared < size**2 / 5) - decay * modes

    noise = np.random.default_rng(seed).standard_normal((dimensions, *[size] * dimensions))
    modes = pressed(fft.rfftn(noise, axes=axes) * (squared > 0) * (squared < 8))
    modes *= (0.6 if is_pressed else 0.2) / fft.irfftn(modes, axes=axes).std()
    t, states = np.linspace(0, end, frames), []
    step = t[1] / 2
    for _ in t:
        states.append(fft.irfftn(modes, axes=axes))
        for _ in range(2):
            a = rate(modes)
            b = rate(modes + step / 2 * a)
            c = rate(modes + step / 2 * b)
            modes = modes + step / 6 * (a + 2 * b + 2 * c + rate(modes + step * c))
    space = "xyz"[:dimensions]
    fields = zip("uvw", np.swapaxes(states, 0, 1), strict=False)
    return xr.Dataset(
        {name: (("t", *space), values) for name, values in fields},
        {"t": t, **dict.fromkeys(space, x)},
    )


@pytest.fixture(scope="session")
def flow():
    return periodic_flow


def ringed_diffusion(inner=1.0):
    """u_t = 0.07*laplacian(u) between two radii."""
    from scipy.special import jv

    t, r = np.linspace(0, 2, 30), np.linspace(inner, 3, 40)
    theta = np.arange(40) * 2 * np.pi / 40
    modes = [(0, 1.9), (1, 2.7), (2, 1.3), (3, 3.1), (1, 0.8), (4, 2.2)]
    u = sum(
        np.exp(-0.07 * k**2 * t)[:, None, None] * np.outer(jv(m, k * r), np.cos(m * theta + k))
        for m, k in modes
    )
    return xr.Dataset({"u": (("t", "r", "theta"), u)}, {"t": t, "r": r, "theta": theta})


def global_diffusion():
    """u_t = 0.02*laplacian(u) on the unit sphere, from pole to pole, in degrees."""
    from scipy.special import lpmv

    t, lat, lon = np.linspace(0, 2, 30), np.linspace(-90, 90, 37), np.arange(0, 360, 7.5)
    u = 0
    for degree, order in [(1, 0), (2, 1), (3, 3), (4, 1), (5, 2), (6, 0)]:
        shape = np.outer(
            lpmv(order, degree, np.sin(np.radians(lat))), np.cos(order * np.radians(lon) + degree)
        )
        u = u + np.exp(-0.02 * degree * (degree + 1) * t)[:, None, None] * shape / shape.std()
    return xr.Dataset({"u": (("t", "lat", "lon"), u)}, {"t": t, "lat": lat, "lon": lon})


@pytest.fixture(scope="session")
def curved():
    return {"annulus": ringed_diffusion(), "disc": ringed_diffusion(0), "globe": global_diffusion()}
