import numpy as np
import xarray as xr

import eqsmith


def test_the_noise_of_a_first_frame_is_in_the_standard_error():
    """One mode decays, so the error of D follows from the noise in its amplitudes."""
    t, x = np.linspace(0, 3, 8), np.linspace(0, 2 * np.pi, 24, endpoint=False)
    decay, noise = np.exp(-0.1 * t), 0.02
    u = decay[:, None] * np.sin(x) + np.random.default_rng(0).normal(0, noise, (8, 24))
    result = eqsmith.fit("u_t = D*u_xx", xr.Dataset({"u": (("t", "x"), u)}, {"t": t, "x": x}))
    slopes = t * decay
    expected = (
        noise / np.sqrt(12) * np.hypot(np.linalg.norm(slopes), slopes @ decay) / (slopes @ slopes)
    )
    assert 0.75 < result.parameters["D"].standard_error / expected < 2
