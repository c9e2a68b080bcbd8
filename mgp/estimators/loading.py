"""Bring a saved model back."""

from os import PathLike

from mgp.estimators.classifier import FeatClassifier
from mgp.estimators.regressor import FeatRegressor
from mgp.model import storage


def load(path: str | PathLike[str]) -> FeatRegressor | FeatClassifier:
    """Return the fitted model that ``save`` wrote. Nothing in the file is run, and nothing is compiled."""
    front, chosen, evaluations, history, settings, has_names = storage.load(path)
    model = FeatRegressor() if front[0].classes is None else FeatClassifier()
    model.set_params(
        **{name: settings[name] for name in model.get_params() if name in settings and name != "checkpoint"}
    )
    model._adopt(front, chosen, evaluations, history, has_names)
    return model
