"""Every built-in part keeps the contract that plugins are held to."""

import eqsmith
from eqsmith import builtin, testing


class TestGeneTypes(testing.GeneTypeContract):
    parts = (*builtin.eqsmith_gene_types(), eqsmith.Formula("atan(k*field)", {"k": (0.1, 10)}))


class TestDifferentiators(testing.DifferentiatorContract):
    parts = (
        *builtin.eqsmith_differentiators(),
        builtin.FiniteDifference(name="frames", form="frames"),
        builtin.FiniteDifference(name="weak-differences", form="weak"),
    )


class TestRegressors(testing.RegressorContract):
    parts = builtin.eqsmith_regressors()


class TestFitnessFunctions(testing.FitnessFunctionContract):
    parts = builtin.eqsmith_fitness_functions()
