"""Which noise models a target may have."""

from mgp.checks import check_choice
from mgp.noise.base import Noise
from mgp.noise.classes import Bernoulli, Multinomial
from mgp.noise.regression import NOISES
from mgp.rows import Rows


def check_noise(name: str, has_sigma: bool, may_pick: bool) -> None:
    check_choice("noise", name, ["auto"] * may_pick + list(NOISES))
    if has_sigma and name in ("relative", "poisson"):
        raise ValueError(f"sigma says how large the noise is on each row, and so does noise={name!r}. Give only one.")


def possible_noises(name: str, rows: Rows, has_sigma: bool = False) -> list[Noise]:
    """Return the named model, or for "auto" all that the target allows, the normal one first."""
    y, names = rows.targets, [name]
    if name == "auto" and y.min() == y.max():
        names = ["normal"]
    elif name == "auto":
        # Known error bars leave no room for another law of the variance.
        is_count = y.min() >= 0 and y.any() and not (y % 1).any() and not has_sigma
        names = ["normal", "robust"] + ["relative"] * bool(y.all() and not has_sigma) + ["poisson"] * bool(is_count)
    return [NOISES[each].of(y, rows.shares) for each in names]


def class_noise(rows: Rows) -> Noise:
    return Multinomial() if len(rows.targets) > 1 else Bernoulli()
