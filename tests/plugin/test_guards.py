"""A part that fails during a search is named."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from types import SimpleNamespace

import cloudpickle
import numpy as np
import pytest

import eqsmith
from eqsmith import Factor, Field, builtin
from eqsmith.api.guards import GuardedDifferentiator, GuardedRegressor
from eqsmith.testing.contract import diffusion


def part(**members):
    return SimpleNamespace(name="culprit", **members)


def fail(*_):
    raise KeyError("oops")


def rows(**changes):
    def discretise(request):
        sound = builtin.FiniteDifference().discretise(request)
        members = {"weights": sound.weights, "samples": sound.samples, "column": sound.column}
        return SimpleNamespace(**members | changes)

    return part(discretise=discretise)


def search(**options):
    return eqsmith.discover(diffusion(), preset="sindy", **options)


@pytest.mark.parametrize(
    ("option", "broken", "cause"),
    [
        ("regressor", part(fit=fail), "KeyError: 'oops'"),
        ("regressor", part(fit=lambda r: None), "None as its coefficients"),
        ("regressor", part(fit=lambda r: 1.0), r"shape \(\)"),
        ("regressor", part(fit=lambda r: r.target * np.nan), "not finite"),
        ("regressor", part(fit=lambda r: r.target * 1j), "not real"),
        ("regressor", part(fit=print, fit_many=fail), "oops"),
        ("regressor", part(fit=print, fit_many=lambda *a: a[2]), "shape"),
        ("fitness", part(score=fail), "oops"),
        ("fitness", part(score=lambda f: "good"), "'good' as its scores"),
        ("fitness", part(score=lambda f: f.error.sum()), "shape"),
        ("fitness", part(score=lambda f: f.error * np.nan), "NaN for every"),
        ("differentiator", part(discretise=fail), "oops"),
        ("differentiator", part(discretise=lambda r: None), "returned None"),
        ("differentiator", rows(column=fail), "oops"),
        ("differentiator", rows(column=lambda term: np.ones(3)), "column of shape"),
        ("differentiator", rows(weights=-np.ones(3)), "negative"),
        ("differentiator", rows(samples=[]), "no samples"),
        ("search", part(scope=eqsmith.Scope(), explore=fail), "oops"),
        ("search", part(scope=3, explore=fail), "not a Scope"),
        ("search", part(scope=eqsmith.Scope(), explore=lambda *a: []), "not an Exploration"),
        (
            "search",
            part(scope=eqsmith.Scope(), explore=lambda *a: eqsmith.Exploration([(0, (1,))])),
            "arena.fit",
        ),
    ],
)
def test_a_failing_part_is_named(option, broken, cause):
    with pytest.raises(eqsmith.PluginError, match=f"^The {option}[ a-z]* 'culprit' .*{cause}"):
        search(**{option: broken})


def test_the_name_and_the_cause_come_back_from_an_executor():
    with ThreadPoolExecutor(1) as pool, pytest.raises(eqsmith.PluginError, match="culprit") as got:
        search(regressor=part(fit=fail), executor=pool)
    assert isinstance(got.value.__cause__, KeyError)


def test_a_refusal_of_the_input_stays_one():
    def refuse(*_):
        raise eqsmith.InputError("Too few samples.")

    for options in (
        {"differentiator": part(discretise=refuse)},
        {"plugins": part(factors=refuse)},
        {"plugins": part(allows=refuse)},
    ):
        with pytest.raises(eqsmith.InputError, match=r"^Too few samples"):
            search(**options)


@dataclass(frozen=True, eq=False)
class FirstAxis(Factor):
    def values(self, sample):
        return sample.field(Field("u"))[0, :, None].T.ravel()


@dataclass(frozen=True, eq=False)
class NowhereValid(Factor):
    valid = fail


@pytest.mark.parametrize(
    "broken",
    [
        part(factors=fail),
        part(factors=lambda survey: ["u**2"]),
        part(factors=lambda survey: [Factor("u**2")]),
        part(factors=lambda survey: [FirstAxis(eqsmith.Call("first", (Field("u"),)))]),
        part(factors=lambda survey: [NowhereValid(eqsmith.Call("sin", (Field("u"),)))]),
        part(allows=fail),
        part(allows=lambda *_: None),
    ],
)
def test_a_failing_gene_type_or_filter_is_left_out(broken):
    with pytest.warns(RuntimeWarning, match="'culprit' was left out") as warned:
        result = search(plugins=[broken])
    assert len(warned) == 1
    assert list(result.equations[0].as_dict()) == ["u_xx"]
    assert "'culprit'" in " ".join(result.outcome.notes)


def test_guards_keep_the_optional_protocols_through_pickling():
    def sent(value):
        return cloudpickle.loads(cloudpickle.dumps(value))

    assert isinstance(sent(GuardedRegressor(builtin.STLSQ())), eqsmith.BatchRegressor)
    assert not isinstance(sent(GuardedRegressor(part(fit=fail))), eqsmith.BatchRegressor)
    request, term = eqsmith.Request(eqsmith.read(diffusion())), eqsmith.Term.of(Field("u"))
    for inner, is_noisy in ((builtin.Weak(), True), (builtin.FiniteDifference(), False)):
        made = sent(sent(GuardedDifferentiator(inner)).discretise(request))
        assert isinstance(made, eqsmith.NoisyDiscretisation) == is_noisy
        assert np.array_equal(made.column(term), inner.discretise(request).column(term))
