"""What every kind of part must do, and the data that parts are tried on."""

import itertools
import warnings
from collections.abc import Sequence
from typing import Any, ClassVar

import cloudpickle
import numpy as np
import xarray as xr

from eqsmith.api.search import Search
from eqsmith.plugin.registry import cause, contract_fault
from eqsmith.results import Result

DIFFUSIVITY = 0.1
MOST_STEPS = 3


def spiral(times: Any = None) -> xr.Dataset:
    """x_t = 1 - 0.1*x - y and y_t = x - 0.1*y - 1.9, both positive."""
    t = np.linspace(0, 20, 400) if times is None else times
    z = (1 - 1.9j) / (0.1 - 1j) + 0.7 * np.exp((-0.1 + 1j) * t)
    return xr.Dataset({"x": ("t", z.real), "y": ("t", z.imag)}, {"t": t})


def diffusion(times: Any = None) -> xr.Dataset:
    """u_t = 0.1*u_xx, periodic in x."""
    t = np.linspace(0, 2, 60) if times is None else times
    x, k = np.linspace(0, 2 * np.pi, 80, endpoint=False), np.arange(1, 4)
    u = np.exp(-DIFFUSIVITY * np.outer(t, k**2)) @ np.sin(np.outer(k, x) + k[:, None] ** 2)
    return xr.Dataset({"u": (("t", "x"), u)}, {"t": t, "x": x})


class Contract:
    """pytest runs each ``test_`` method once for each of ``parts``."""

    kind: ClassVar[str]
    parts: Sequence[Any] = ()

    def pytest_generate_tests(self, metafunc: Any) -> None:
        if "part" in metafunc.fixturenames:
            assert self.parts, f"Set `parts` of {type(self).__name__} to the objects to check."
            names = [str(getattr(part, "name", "unnamed")) for part in self.parts]
            metafunc.parametrize("part", self.parts, ids=names)

    def failures(self, part: Any) -> dict[str, str]:
        """Run every test on one part without pytest. Gives the cause for each that fails."""
        found = {}
        for name in (name for name in dir(self) if name.startswith("test_")):
            try:
                getattr(self, name)(part)
            except Exception as failure:
                found[name] = cause(failure)
        return found

    def test_has_the_members_of_its_protocol(self, part: Any) -> None:
        fault = contract_fault(self.kind, part)
        assert not fault, fault

    def test_can_be_sent_to_a_worker(self, part: Any) -> None:
        copy = cloudpickle.loads(cloudpickle.dumps(part))
        assert copy.name == part.name, "It must come through cloudpickle unchanged."

    def _search(self, data: Any, **options: Any) -> Result:
        """The start of a search, in which a plugin that is left out counts as a failure."""
        options = {"genes": ["fields", "derivatives"], "search": "library"} | options
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "The (gene type|term filter) ", RuntimeWarning)
            search = Search(data, **options)
            list(itertools.islice(search, MOST_STEPS))
            return search.result()

    def _assert_finds_diffusion(self, **options: Any) -> None:
        (equation,) = self._search(diffusion(), target="u_t", **options).equations
        found = equation.as_dict().get("u_xx", 0.0)
        assert abs(found / DIFFUSIVITY - 1) < 0.05, f"It found {equation}, not u_t = 0.1*u_xx."
