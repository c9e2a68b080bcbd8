import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from mgp.baselines import AR, CGP, GEP, GP, SIHC
from mgp.baselines.estimator import SystemRegressor
from mgp.problems import RegressionProblem

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["mass", "top speed"])
TARGET = TABLE["mass"] * TABLE["top speed"]


@parametrize_with_checks([SystemRegressor(GP(population_size=300, generations=15), 0), SystemRegressor(AR(5))])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("system", [GP(generations=2), GEP(generations=2), CGP(nodes=50), SIHC(), AR()], ids=repr)
def test_a_fit_is_the_run_of_that_seed(system):
    model = SystemRegressor(system, random_state=3).fit(TABLE, TARGET)
    result = system.run(RegressionProblem(TABLE, TARGET), seed=3)
    assert str(model.result_.program) == str(result.program)
    assert model.predict(TABLE).tolist() == result.predict(TABLE).tolist()


def test_a_grid_search_chooses_among_systems():
    search = GridSearchCV(SystemRegressor(random_state=0), {"system": [AR(), GP()]}, cv=2).fit(TABLE, TARGET)
    assert (search.best_params_, search.best_score_) == ({"system": GP()}, pytest.approx(1))
