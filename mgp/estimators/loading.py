"""Bring a saved model back."""

from os import PathLike

from mgp.estimators.classifier import FeatClassifier
from mgp.estimators.regressor import FeatRegressor
from mgp.estimators.stated import FormulaRegressor
from mgp.model import storage


def load(path: str | PathLike[str]) -> FeatRegressor | FeatClassifier | FormulaRegressor:
    """Return the fitted model that ``save`` wrote. Nothing in the file is run, and nothing is compiled."""
    front, chosen, rivals, evaluations, history, settings, has_names = storage.load(path)
    model: FeatRegressor | FeatClassifier | FormulaRegressor
    if front[0].classes is not None:
        model = FeatClassifier()
    else:
        model = FormulaRegressor("") if "formula" in settings else FeatRegressor()
    model.set_params(
        **{name: settings[name] for name in model.get_params() if name in settings and name != "checkpoint"}
    )
    model._adopt(front, chosen, rivals, evaluations, history, has_names)
    return model
