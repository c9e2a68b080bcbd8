"""What a fitted estimator offers: predictions, its front, exports and a file."""

import copy
import json
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from mgp.model import storage
from mgp.model.formula import Formula, member_of
from mgp.tables.cells import is_frame
from mgp.tables.inputs import as_table

if TYPE_CHECKING:
    import sympy


class FittedMixin(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _adopt(
        self,
        front: list[Formula],
        chosen: int,
        rivals: tuple[int, ...],
        evaluations: int,
        history: list[tuple[int, float]],
        has_names: bool,
    ) -> None:
        self.front_, self.formula_, self.n_evaluations_, self.history_ = front, front[chosen], evaluations, history
        self.rivals_ = [front[place] for place in rivals]
        inputs = self.formula_.inputs
        self.left_out_, self.n_features_in_ = dict(inputs.left_out), len(inputs.columns)
        self.feature_names_in_ = np.array(inputs.columns, object)
        if not has_names:
            del self.feature_names_in_
        if self.formula_.classes is not None:
            self.classes_ = self.formula_.labels

    @property
    def _fitted(self) -> Formula:
        check_is_fitted(self, "formula_")
        return self.formula_

    @property
    def _n_features_out(self) -> int:
        return len(self.formula_.features)

    def _table(self, X: ArrayLike) -> Any:
        table = as_table(X, self)
        if not is_frame(X) and table.shape[1] != self.n_features_in_:
            name, expected = type(self).__name__, self.n_features_in_
            raise ValueError(f"X has {table.shape[1]} features, but {name} is expecting {expected} features as input")
        return table

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Evaluate the formula, and nothing else. A frame's columns are matched by name."""
        return self._fitted.predict(self._table(X))

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the formula's features, in the user's units: the terms of its outer sum."""
        return self._fitted.transform(self._table(X))

    def front_table(self, X: ArrayLike | None = None, y: ArrayLike | None = None) -> pd.DataFrame:
        """Tabulate the front. Given rows, it gains each member's score on them: R², or accuracy."""
        chosen, front = self._fitted, self.front_
        table = pd.DataFrame(
            {"size": [each.size for each in front], "training_error": [each.training_error for each in front]}
        )
        if (X is None) != (y is None):
            raise ValueError("Scoring the front needs both X and y")
        if X is not None and y is not None:
            table["score"] = [each.score(X, y) for each in front]
        return table.assign(chosen=[each is chosen for each in front], formula=list(map(str, front))).rename_axis(
            "member"
        )

    def select(self, member: int) -> Self:
        """Return this model with another member of the front as its formula."""
        check_is_fitted(self, "formula_")
        selected = copy.copy(self)
        selected.formula_, selected.rivals_ = member_of(self.front_, member), []
        return selected

    def shares(self, X: ArrayLike) -> pd.Series:
        """Return each feature's share of the prediction on these rows."""
        return self._fitted.shares(X)

    def to_sympy(self) -> "sympy.Expr | sympy.Tuple":
        """Return the formula over plain Symbols, which carry the column names, or else x0, x1 and so on."""
        return self._fitted.to_sympy()

    def to_text(self) -> str:
        return self._fitted.to_text()

    def to_latex(self) -> str:
        return self._fitted.to_latex()

    def to_numpy(self) -> str:
        """Return the source of a stand-alone ``predict`` function."""
        return self._fitted.to_numpy()

    def to_spreadsheet(self, cells: dict[str, str] | None = None) -> str:
        return self._fitted.to_spreadsheet(cells)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON, for `mgp.load`.

        Left out are settings that are code or objects, and members of the front that use a text column which the
        chosen formula does not.
        """
        formula = self._fitted
        chosen = self.front_.index(formula)
        given = {
            name: np.asarray(value).tolist() if isinstance(value, np.generic | np.ndarray) else value
            for name, value in self.get_params(deep=False).items()
        }
        settings = {name: value for name, value in given.items() if _is_data(value)}
        settings.pop("checkpoint", None)
        has_names = hasattr(self, "feature_names_in_")
        storage.save(
            storage.Saved(
                self.front_,
                chosen,
                tuple(map(self.front_.index, self.rivals_)),
                self.n_evaluations_,
                self.history_,
                settings,
                has_names,
            ),
            path,
        )

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not hasattr(self, "formula_"):
            return super()._repr_mimebundle_(**options)
        return {"text/plain": self.to_text(), "text/latex": self.formula_._repr_latex_()}

    @property
    def _repr_html_(self) -> Any:
        if hasattr(self, "formula_"):  # A notebook would prefer scikit-learn's diagram to the typeset formula.
            raise AttributeError("_repr_html_")
        return super()._repr_html_


def _is_data(value: object) -> bool:
    try:
        json.dumps(value)
    except TypeError:
        return False
    return True
