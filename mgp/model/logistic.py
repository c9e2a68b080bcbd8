"""The final fit of a classifier: logistic regression on the evolved features."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from mgp.model.tidying import shortened
from mgp.program.algebra import linear
from mgp.program.expression import Expression, evaluate
from mgp.rows import Rows, mean_and_spread

_MOST_CELLS = 100_000  # Rows times classes, beyond which more rows only cost time
_INVERSE_RIDGE = 10.0  # On standardised features. It keeps separable classes from getting infinite scores.


def logistic_fit(features: Sequence[Expression], rows: Rows) -> tuple[list[Expression], float]:
    """Return the scores and their log loss. The targets mark each class, or the second of two."""
    indicators = rows.targets if len(rows.targets) > 1 else np.vstack([1 - rows.targets, rows.targets])
    labels = indicators.argmax(axis=0)
    # A class too rare for the sample keeps its first row.
    taken = np.union1d(np.arange(min(rows.length, _MOST_CELLS // len(indicators))), indicators.argmax(axis=1))
    labels, weights, inputs = labels[taken], rows.weights[taken], rows.inputs[:, taken]
    weights = weights * rows.observations[taken].sum() / weights.sum()
    values = np.array([evaluate(each, inputs, len(taken)) for each in features or [0.0]])
    means, spreads = np.array([mean_and_spread(each, weights) for each in values]).T
    spreads[spreads == 0] = 1
    standardised = (values.T - means) / spreads
    with warnings.catch_warnings(action="ignore"):  # Short of convergence, the fit is still a good one.
        model = LogisticRegression(C=_INVERSE_RIDGE, solver="newton-cholesky", max_iter=30).fit(
            standardised, labels, weights
        )
    coefficients = model.coef_ / spreads
    scores = [
        shortened(linear(zip(features, row.tolist(), strict=False), float(intercept - row @ means)))
        for row, intercept in zip(coefficients, model.intercept_, strict=True)
    ]
    return scores, float(log_loss(labels, model.predict_proba(standardised), sample_weight=weights))
