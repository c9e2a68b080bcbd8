"""Test accuracy and log loss of the classifier beside logistic regression and gradient boosting."""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.protocol import SEEDS, find_sets, read_set
from mgp import FeatClassifier, InputWarning


def compare(path: Path, seed: int) -> dict[str, float]:
    X, y = read_set(path)
    X_train, X_test, y_train, y_test = train_test_split(X, y.astype(int), train_size=0.75, random_state=seed)
    start = time.process_time()
    ours = FeatClassifier(random_state=seed).fit(X_train, y_train)
    result = {"seconds": time.process_time() - start, "size": ours.formula_.size}
    models = {
        "mgp": ours,
        "logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)).fit(X_train, y_train),
        "boosting": HistGradientBoostingClassifier(random_state=seed).fit(X_train, y_train),
    }
    known = np.isin(y_test, ours.classes_)
    for name, model in models.items():
        result[name] = model.score(X_test, y_test)
        result[f"{name} log loss"] = log_loss(y_test[known], model.predict_proba(X_test[known]), labels=ours.classes_)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of PMLB classification sets")
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS[:2])
    options = parser.parse_args()
    warnings.simplefilter("ignore", InputWarning)
    with threadpool_limits(1):
        sets = find_sets(options.data.parent, options.data.name)
        table = pd.DataFrame(
            {name: pd.DataFrame(compare(path, seed) for seed in options.seeds).mean() for name, path in sets.items()}
        ).T
    table.loc["mean"] = table.mean()
    print(table.round(4).to_string())


if __name__ == "__main__":
    main()
