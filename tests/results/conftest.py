"""Results built by hand from closed-form data, so that no search is needed."""

import numpy as np
import pytest

from eqsmith.data.observations import Observations, Run
from eqsmith.model import Domain, Equation, Uncertainty, parse_term
from eqsmith.results import Result
from eqsmith.selection.outcome import Diagnostics, Doubt, DoubtKind, FrontEntry, Outcome


def equation(domain, target, terms, error=None):
    spreads = [(c, error * abs(c)) for c in terms.values()] if error else []
    return Equation(
        parse_term(target, domain),
        tuple(parse_term(term, domain) for term in terms),
        tuple(terms.values()),
        tuple(Uncertainty(s, (c - 1.96 * s, c + 1.96 * s), abs(c) / s) for c, s in spreads),
    )


def build(domain, axes, fields, laws, error=0.002, findings=None, **reading):
    """A result with the equations ``{target: {term: coefficient}}`` and plausible figures."""
    equations = tuple(equation(domain, target, terms, error) for target, terms in laws.items())
    front, diagnostics = [], {}
    for law in equations:
        for count in range(len(law.terms) + 1):
            shorter = Equation(law.target, law.terms[:count], law.coefficients[:count])
            front.append(FrontEntry(shorter, 0.1**count, 100.0 ** (len(law.terms) - count)))
        diagnostics[law.field] = Diagnostics(
            error=0.1 ** len(law.terms),
            misfit=1.0,
            contributions=tuple(1 / (1 + i) for i in range(len(law.terms))),
            singular_values=tuple(0.5**i for i in range(12)),
            progress=(0.5, 0.2, 0.2, 0.01, 0.01),
        )
    noise = dict.fromkeys(domain.fields, 0.001)
    outcome = Outcome(
        equations,
        tuple(front),
        diagnostics=diagnostics,
        noise=noise,
        statistics={"generations": 5, "terms_evaluated": 120},
        **(findings or {}),
    )
    observations = Observations(domain, (Run(axes, fields),), **reading)
    return Result.of(outcome, observations, {"preset": "auto", "seed": 0})


def burgers(times=41, points=64):
    """The Cole-Hopf solution of one cosine."""
    t, x = np.linspace(0, 4, times), np.linspace(0, 2 * np.pi, points, endpoint=False)
    decay = np.exp(-0.1 * t)[:, None]
    u = 0.2 * decay * np.sin(x) / (1.2 + decay * np.cos(x))
    laws = {"u_t": {"u*u_x": -1.0, "u_xx": 0.1}}
    return build(Domain(("u",), "t", ("x",)), {"t": t, "x": x}, {"u": u}, laws)


def oscillator(times=400):
    domain, t = Domain(("x",), "t"), np.linspace(0, 10, times)
    energy = equation(domain, "x_t**2", {"1": 4.0, "x**2": -4.0})
    doubt = Doubt(
        DoubtKind.RIVAL,
        "x",
        "Another equation fits equally well.",
        "Add a run with a different amplitude.",
        rival=equation(domain, "x_tt", {"x**3": -4.0, "x*x_t**2": -1.0}),
        relation=energy,
    )
    findings = {"doubts": (doubt,), "relations": (energy,), "notes": ("The search converged.",)}
    return build(
        domain,
        {"t": t},
        {"x": np.cos(2 * t)},
        {"x_tt": {"x": -4.0}},
        findings=findings,
        notes=("Read 2 columns.",),
        units={"x": "m", "t": "s"},
    )


def decay_by_date():
    t = np.arange(30.0)
    fields = {"N": 100 * np.exp(-0.1 * t)}
    reading = {"units": {"t": "days"}, "time_origin": "2020-03-01T00:00:00"}
    return build(Domain(("N",), "t"), {"t": t}, fields, {"N_t": {"N": -0.1}}, **reading)


def forced():
    t = np.linspace(0, 12, 300)
    fields = {"y": (np.sin(t) - np.cos(t)) / 2 + np.exp(-t), "f": np.sin(t)}
    domain = Domain(("y", "f"), "t", inputs=("f",))
    return build(domain, {"t": t}, fields, {"y_t": {"y": -1.0, "f": 1.0}})


def wave(times=201, points=64):
    t, x = np.linspace(0, 2, times), np.linspace(0, np.pi, points)
    u = np.sin(x) * np.cos(2 * t[:, None] + 0.7)
    return build(Domain(("u",), "t", ("x",)), {"t": t, "x": x}, {"u": u}, {"u_tt": {"u_xx": 4.0}})


def plane(times=11, points=24):
    t, x = np.linspace(0, 1, times), np.linspace(0, 2 * np.pi, points, endpoint=False)
    turning = np.exp((1j - 0.5) * t)[:, None, None] * np.sin(x)[:, None] * np.cos(2 * x)
    laws = {
        "u_t": {"v": -1.0, "u_xx": 0.1, "u_yy": 0.1},
        "v_t": {"u": 1.0, "v_xx": 0.1, "v_yy": 0.1},
    }
    fields = {"u": turning.real, "v": turning.imag}
    return build(Domain(("u", "v"), "t", ("x", "y")), {"t": t, "x": x, "y": x}, fields, laws)


def static():
    x, y = np.linspace(0, 1, 20), np.linspace(0, 3, 30)
    fields = {"phi": np.exp(x)[:, None] * np.sin(y)}
    domain = Domain(("phi",), None, ("x", "y"))
    return build(domain, {"x": x, "y": y}, fields, {"phi_xx": {"phi_yy": -1.0}}, error=None)


def blow_up():
    t = np.linspace(0, 3, 60)
    return build(Domain(("y",), "t"), {"t": t}, {"y": 1 + t}, {"y_t": {"y**2": 1.0}})


def no_terms():
    t = np.linspace(0, 3, 60)
    return build(Domain(("y",), "t"), {"t": t}, {"y": np.ones(60)}, {"y_t": {}})


CASES = (burgers, oscillator, decay_by_date, forced, wave, plane, static, blow_up, no_terms)


class Make:
    """The builders above, for tests, which cannot import this file."""

    def __getattr__(self, name):
        return globals()[name]


@pytest.fixture(scope="session")
def make():
    return Make()


@pytest.fixture(params=CASES, ids=lambda case: case.__name__)
def any_result(request):
    return request.param()
