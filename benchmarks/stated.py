"""Fit NIST's 27 reference problems of nonlinear regression, from both starts and from none, beside curve_fit."""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import sympy
from scipy.optimize import curve_fit

from mgp import FormulaRegressor

STARTS = ("start1", "start2", "none")


def read_problem(folder: Path, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    y, *columns = np.loadtxt(folder / f"{name}.dat", skiprows=60).T
    names = ["x"] if len(columns) == 1 else ["x1", "x2"]
    return pd.DataFrame(dict(zip(names, columns, strict=True))), np.log(y) if name == "Nelson" else y


def fit_mgp(formula: str, X: pd.DataFrame, y: np.ndarray, names: list[str], start: dict | None) -> tuple:
    model = FormulaRegressor(formula, start=start).fit(X, y)
    return model.constants_.value[names], model.constants_.error[names], model.predict(X)


def fit_scipy(formula: str, X: pd.DataFrame, y: np.ndarray, names: list[str], start: dict | None) -> tuple:
    function = sympy.lambdify([*X, *names], sympy.sympify(formula))
    try:
        values, covariance = curve_fit(
            lambda rows, *constants: function(*rows, *constants),
            X.to_numpy().T,
            y,
            [(start or {}).get(name, 1.0) for name in names],
        )
    except RuntimeError:
        return np.nan, np.nan, np.nan
    return values, np.sqrt(covariance.diagonal()), function(*X.to_numpy().T, *values)


def attempts(folder: Path, name: str, formula: str, certified: pd.DataFrame) -> list[dict]:
    X, y = read_problem(folder, name)
    results = []
    for method, fit in (("mgp", fit_mgp), ("curve_fit", fit_scipy)):
        for start in STARTS:
            began = time.process_time()
            values, errors, fitted = fit(formula, X, y, list(certified.index), dict(certified.get(start, {})) or None)
            seconds = time.process_time() - began
            # Lanczos1's residuals are rounding error, and so are its certified errors and sum of squares.
            has_errors = name == "Lanczos1" or np.allclose(errors, certified.std_dev, 0.01, 0)
            if start == "none":
                solved = np.sum((fitted - y) ** 2) <= certified.rss.iloc[0] * (1 + 1e-5) + 1e-24
            else:
                solved = np.allclose(values, certified.certified, 1e-5, 0) and has_errors
            results.append({"problem": name, "method": method, "start": start, "solved": solved, "seconds": seconds})
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with NIST's .dat files, formulas.tsv and certified.csv")
    folder = parser.parse_args().data
    warnings.simplefilter("ignore")
    certified = pd.read_csv(folder / "certified.csv", index_col="parameter")
    table = pd.DataFrame(
        result
        for name, formula in pd.read_csv(folder / "formulas.tsv", sep="\t").itertuples(index=False)
        for result in attempts(folder, name, formula, certified[certified.name == name])
    )
    print(table.groupby(["method", "start"]).agg({"solved": "sum", "seconds": ["median", "max"]}).round(3))
    print("Not solved by mgp:", table.query("method == 'mgp' and not solved")[["problem", "start"]].to_numpy().tolist())


if __name__ == "__main__":
    main()
