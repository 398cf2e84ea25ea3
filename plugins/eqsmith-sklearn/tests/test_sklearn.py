import subprocess
import sys

import numpy as np
import pytest
from eqsmith_sklearn import READY_MADE, SklearnRegressor, eqsmith_regressors
from sklearn.cluster import FeatureAgglomeration
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.feature_selection import RFE, SelectKBest, f_regression
from sklearn.linear_model import Lasso, LinearRegression, OrthogonalMatchingPursuit, RANSACRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import eqsmith


class TestContract(eqsmith.testing.RegressorContract):
    parts = (
        *eqsmith_regressors(),
        SklearnRegressor(OrthogonalMatchingPursuit(n_nonzero_coefs=3), name="pursuit"),
        SklearnRegressor(RFE(LinearRegression(), n_features_to_select=3)),
        SklearnRegressor(DecisionTreeRegressor(max_depth=6), most_rows=200),
    )


def regression(law, constant=0.0, rows=300):
    """On random columns and, last, a constant one."""
    columns = np.random.default_rng(1).standard_normal((rows, len(law) + 1))
    columns[:, -1] = 1
    target = columns @ [*law, constant]
    columns, target = columns / np.linalg.norm(columns, axis=0), target / np.linalg.norm(target)
    basis, triangle = np.linalg.qr(columns)
    return eqsmith.Regression(triangle, basis.T @ target, 0.0, rows, lambda: (columns, target))


@pytest.mark.parametrize(
    "estimator",
    [
        Lasso(alpha=0.3),
        OrthogonalMatchingPursuit(n_nonzero_coefs=3),
        SelectKBest(f_regression, k=2),
        GridSearchCV(Lasso(), {"alpha": [0.3, 0.4]}, cv=2),
        make_pipeline(SelectKBest(f_regression, k=2), KNeighborsRegressor()),
        ExtraTreesRegressor(3, max_depth=2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_the_estimator_decides_on_a_small_term(estimator):
    problem = regression([1, 0, -1, 0.05], constant=1)
    assert np.flatnonzero(SklearnRegressor(estimator).fit(problem)).tolist() == [0, 2, 4]
    assert np.flatnonzero(SklearnRegressor(LinearRegression).fit(problem)).tolist() == [0, 2, 3, 4]
    assert not hasattr(estimator, "n_features_in_")  # only clones are fitted


@pytest.mark.parametrize("rows", [100, 10_000])
def test_a_penalty_means_the_same_for_any_number_of_rows(rows):
    chosen = SklearnRegressor(Lasso(alpha=0.1)).fit(regression([1, 0.3, 0.03], rows=rows))
    assert np.flatnonzero(chosen).tolist() == [0, 1]


def test_a_random_estimator_is_seeded():
    part, state = SklearnRegressor(RANSACRegressor()), np.random.get_state()[1].copy()
    assert np.flatnonzero(part.fit(regression([1, 0, -1]))).tolist() == [0, 2]
    assert np.array_equal(state, np.random.get_state()[1])


@pytest.mark.parametrize("name", READY_MADE)
def test_registered_names_find_a_noisy_law(name):
    data = eqsmith.datasets.add_noise(eqsmith.datasets.burgers(nx=128, nt=64), 0.05)
    (equation,) = eqsmith.discover(data, regressor=name, search="library").equations
    assert equation.as_dict() == pytest.approx({"u*u_x": -1, "u_xx": 0.1}, rel=0.05)


def test_it_works_inside_evolution():
    data = eqsmith.datasets.heat(nx=48, nt=40)
    result = eqsmith.discover(data, regressor=SklearnRegressor(Lasso(alpha=1e-3)))
    assert result.equations[0].as_dict() == pytest.approx({"u_xx": 0.1}, rel=0.01)
    assert result.settings["regressor"] == "Lasso"


def test_unusable_estimators_are_refused():
    with pytest.raises(eqsmith.InputError, match="not a scikit-learn estimator"):
        SklearnRegressor("lasso")
    with pytest.raises(eqsmith.InputError, match="neither predicts nor selects"):
        SklearnRegressor(FeatureAgglomeration()).fit(regression([1, 1]))
    with pytest.raises(eqsmith.PluginError, match=r"'Lasso'.*alpha"):
        eqsmith.discover(eqsmith.datasets.heat(), regressor=SklearnRegressor(Lasso(alpha=-1)))


def test_loading_the_plugin_does_not_import_scikit_learn():
    code = (
        "import sys, eqsmith_sklearn as p; p.eqsmith_regressors(); print('sklearn' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
