"""SRBench's regression protocol: the sets, their splits, and a model's size."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import sympy
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

RESULTS, IMAGES = Path(__file__).parent / "results", Path(__file__).parents[1] / "docs" / "images"
SEEDS = (23654, 15795, 860, 5390, 29802, 21575, 11964, 11284, 22118, 6265)
MAX_TRAINING_ROWS = 10_000
PANEL_SETS_PER_FAMILY = 8


class Split(NamedTuple):
    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


def is_friedman(name: str) -> bool:
    return "_fri_" in name


def find_sets(folder: Path, group: str) -> dict[str, Path]:
    """Name the files of ``paper``, ``pmlb``, or the ``panel`` on which the peers run.

    The panel is the paper's problems and a seeded draw from each PMLB family, so nobody picks it.
    """
    if group != "panel":
        paths = sorted((folder / group).glob("*.*sv*"))
        if not paths:
            raise SystemExit(f"{folder / group} holds no tables")
        return {path.name.split(".")[0]: path for path in paths}
    pmlb, panel = find_sets(folder, "pmlb"), find_sets(folder, "paper")
    rng = np.random.default_rng(0)
    for synthetic in (False, True):
        family = [name for name in pmlb if is_friedman(name) == synthetic]
        panel |= {str(name): pmlb[name] for name in rng.permutation(family)[:PANEL_SETS_PER_FAMILY]}
    return panel


def read_set(path: Path) -> tuple[np.ndarray, np.ndarray]:
    table = pd.read_csv(path, sep="\t" if ".tsv" in path.name else ",")
    return table.drop(columns="target").to_numpy(float), table["target"].to_numpy(float)


def split(X: np.ndarray, y: np.ndarray, seed: int) -> Split:
    """Split 75/25 and standardise inputs and target on the training rows."""
    train, test = train_test_split(np.column_stack([X, y]), train_size=0.75, random_state=seed)
    train = train[:MAX_TRAINING_ROWS]
    scaler = StandardScaler().fit(train)
    train, test = scaler.transform(train), scaler.transform(test)
    return Split(train[:, :-1], train[:, -1], test[:, :-1], test[:, -1])


def count_nodes(expression: sympy.Expr) -> int:
    return sum(1 for _ in sympy.preorder_traversal(expression))
