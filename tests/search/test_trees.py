"""The genome, its values and its translation."""

import json
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import eqsmith
from eqsmith.builtin import eqsmith_gene_types
from eqsmith.evaluation.sketch import Rows
from eqsmith.model import Domain, Factor, Field, parse_term
from eqsmith.search.trees import genome, operators
from eqsmith.search.trees.fitting import Fitter
from eqsmith.search.trees.grammar import Grammar
from eqsmith.search.trees.nursery import Nursery
from eqsmith.search.trees.translation import Writer, leaf_of, read
from eqsmith.search.trees.values import Undefined, Values

DOMAIN = Domain(("x", "y"), "t")
POINTS = dict(zip("xy", np.random.default_rng(0).uniform(0.3, 3, (2, 80)), strict=True))
LEAVES = {Factor(Field(name)): leaf_of(Factor(Field(name))) for name in POINTS}
PRIMITIVES = [p for g in eqsmith_gene_types() for p in getattr(g, "primitives", tuple)()]
PRIMITIVES.append(eqsmith.Primitive("erf(z)"))


class Sample:
    def field(self, field):
        return POINTS[field.name]


def values():
    return Values({head: POINTS[head.name] for head in LEAVES.values()}, PRIMITIVES)


def tree(text):
    return read(parse_term(text, DOMAIN), LEAVES, PRIMITIVES)


def fitted(texts, left):
    fit = Fitter(values(), Rows(1e6 * np.eye(80), 1e6 * left))(list(map(tree, texts)))
    write = Writer(LEAVES, values())
    return {f"{write(t):.3g}": c for t, c in zip(fit.terms, fit.coefficients, strict=True)}


@pytest.mark.parametrize(
    ("text", "spelling"),
    [
        ("x*x**4/(4 + x**4)", "x**5/(4 + x**4)"),
        ("1/(2 + 1/x)", "x/(1 + 2*x)"),
        ("y/(x + x*y)", "y/((1 + y)*x)"),
        ("exp(x)*exp(2 - y)", "exp(x - y)"),
        ("sin(-2*x + pi/2)", "cos(2*x)"),
        ("Abs(x**2)", "x**2"),
        ("log(3*x**3)", "log(x)"),
        ("x*sqrt(x**2 + y**2)/(x**2 + y**2)**2", "x/(x**2 + y**2)**1.5"),
    ],
)
def test_a_formula_has_one_spelling(text, spelling):
    assert str(Writer(LEAVES, values())(tree(text))) == spelling


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(0, 10**6))
def test_a_random_tree_survives_writing_reading_and_saving(seed):
    own = values()
    grammar = Grammar(
        own, [(head, 1.0) for head in LEAVES.values()], PRIMITIVES, random.Random(seed)
    )
    try:
        original = genome.tidied(genome.multiplied(grammar.variable(), grammar.function()))
        expected = own.product(original)
    except Undefined:
        return
    if not expected.any():
        return
    term = Writer(LEAVES, own)(original)
    assert term.values(Sample()) == pytest.approx(expected, rel=1e-9)
    again = own.product(read(term, LEAVES, PRIMITIVES))
    assert again * (expected @ again / (again @ again)) == pytest.approx(expected, rel=1e-6)
    assert genome.restored(json.loads(json.dumps(original))) == original


def test_terms_share_a_constant_and_a_needless_term_goes():
    x, y = POINTS["x"], POINTS["y"]
    found = fitted(["x/(0.9 + y)", "1/(0.9 + y)", "x*y"], (2 * x - 3) / (0.73 + y))
    assert found == pytest.approx({"x/(0.73 + y)": 2, "1/(0.73 + y)": -3})


def test_an_exponent_is_fitted_inside_and_outside_a_sum_at_once():
    x = POINTS["x"]
    found = fitted(["x**2.2/(1.1 + x**2.2)"], x**3.3 / (1.7 + x**3.3))
    assert found == pytest.approx({"x**3.3/(1.7 + x**3.3)": 1})


def test_constants_that_may_be_round_are_made_so():
    x, y = POINTS["x"], POINTS["y"]
    assert fitted(["sin(0.1 + 1.9*x - 1.1*y)"], np.sin(y - 2 * x)) == pytest.approx(
        {"sin(y - 2*x)": 1}
    )


@pytest.mark.parametrize("text", ["1/(x - 1)", "sqrt(x - y)", "Abs(x + y)"])
def test_a_pole_or_an_idle_kink_is_refused(text):
    with pytest.raises(Undefined):
        values().product(tree(text))


@pytest.mark.parametrize("formula", ["erf(2)", "erf(x)", "open(z)"])
def test_a_primitive_is_a_known_function_of_z(formula):
    with pytest.raises(eqsmith.InputError):
        eqsmith.Primitive(formula)


def test_an_argument_that_holds_every_atom_cannot_be_extended():
    own, rng, left = values(), random.Random(0), 1 / (1 + 0.7 * POINTS["x"])
    fitter = Fitter(own, Rows(1e6 * np.eye(80), 1e6 * left))
    grammar = Grammar(own, [(tree("x")[0].head, 1.0)], PRIMITIVES, rng)
    nursery = Nursery(fitter, grammar, [tree("x")], [], [], left, rng)
    grammar.atoms = [tree("x")]
    with pytest.raises(Undefined):
        operators.extend(nursery, fitter.linear([tree("1/(1 + 0.7*x)")]))
