"""Problems with a known law, and the test of whether a formula is that law."""

import csv
import json
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import sympy
from scipy.optimize import least_squares

from benchmarks.protocol import count_nodes

OWN_LAWS = Path(__file__).with_name("laws_own.tsv")


class Problem(NamedTuple):
    name: str
    law: sympy.Expr
    X: pd.DataFrame
    y: np.ndarray  # Without noise
    X_test: pd.DataFrame
    units: dict[str, str] | None = None
    target_unit: str | None = None


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


def parsed(formula: str, names: list[str]) -> sympy.Expr:
    helpers = {"div": lambda a, b: a / b, "pow": sympy.Pow, "abs": sympy.Abs}
    return sympy.sympify(formula, helpers | {name: sympy.Symbol(name) for name in names})


def values(formula: sympy.Expr, X: pd.DataFrame) -> np.ndarray:
    with np.errstate(all="ignore"):
        return sympy.lambdify(sympy.symbols(list(X)), formula)(*X.to_numpy().T) + np.zeros(len(X))


def generator(name: str, seed: int) -> np.random.Generator:
    return np.random.default_rng([zlib.crc32(name.encode()), seed])


def _column(spec: str, rows: int, rng: np.random.Generator) -> tuple[str, np.ndarray]:
    name, low, high, how, *sign = spec.split(":")
    ends = np.array([low, high], float)
    drawn = np.exp(rng.uniform(*np.log(ends), rows)) if how == "log" else rng.uniform(*ends, rows)
    signs = {"negative": -1, "either": rng.choice((-1, 1), rows)}[sign[0]] if sign else 1
    return name, (np.floor(drawn) if how == "integer" else drawn) * signs


def drawn(entry: dict[str, str], seed: int, rows: int = 1000, irrelevant: int = 0) -> Problem:
    """Draw the rows of a law whose inputs are given as ``name:low:high:how[:sign]``."""
    rng, specs = generator(entry["name"], seed), entry["inputs"].split()
    for index in range(irrelevant):
        scale = 10.0 ** rng.integers(-32, 33)
        spec = f"z{index}:{scale / 10}:{scale * 10}:log{rng.choice(('', ':either'))}"
        specs.insert(rng.integers(len(specs) + 1), spec)
    X = pd.DataFrame(dict(_column(spec, 20 * (rows + 500), rng) for spec in specs))
    law = parsed(entry["formula"], list(X))
    y = values(law, X)
    kept = np.flatnonzero((np.abs(y) > 1e-38) & (np.abs(y) < 1e38))
    train, test = kept[:rows], kept[rows : rows + 500]
    units = dict(zip(X, entry["input_units"].split(), strict=True)) if "input_units" in entry else None
    return Problem(entry["name"], law, X.iloc[train], y[train], X.iloc[test], units, entry.get("target_unit"))


def strogatz(folder: Path, entry: dict[str, str], seed: int) -> Problem:
    table = pd.read_csv(folder / "strogatz" / f"{entry['name']}.csv").sample(frac=1, random_state=seed)
    X = table[["x", "y"]]
    return Problem(entry["name"], parsed(entry["formula"], list(X)), X[:300], table["label"][:300].to_numpy(), X[300:])


def classic(entry: dict[str, str], seed: int) -> Problem:
    """Draw the training rows as the suite says, but no more than 1,000, and test on others in the same box."""
    rng, names = generator(entry["name"], seed), [f"x{index + 1}" for index in range(int(entry["variables"]))]
    specs = json.loads(entry["train_spec"])
    specs = [next(iter(specs.get(name, specs.get("all")).items())) for name in names]
    if specs[0][0] == "E":
        grids = np.meshgrid(*(np.arange(low, high + step / 2, step) for _, (low, high, step) in specs))
        X = pd.DataFrame({name: grid.ravel() for name, grid in zip(names, grids, strict=True)})
    else:
        X = pd.DataFrame({name: rng.uniform(*spec) for name, (_, spec) in zip(names, specs, strict=True)})
    X_test = pd.DataFrame({name: rng.uniform(*spec[:2], 500) for name, (_, spec) in zip(names, specs, strict=True)})
    law = parsed(entry["expression"], names)
    X, X_test = (each[np.isfinite(values(law, each))][:1000] for each in (X, X_test))
    return Problem(entry["name"], law, X, values(law, X), X_test)


def suite(name: str, folder: Path, seed: int) -> Iterator[tuple[str, Callable[[], Problem]]]:
    """Yield the name of each problem, and a function that makes it."""
    makers: dict[str, list[tuple[Path, Callable[[dict[str, str]], Problem]]]] = {
        "feynman": [(folder / "feynman.tsv", lambda entry: drawn(entry, seed))],
        "srsd": [(folder / "srsd.tsv", lambda entry: drawn(entry, seed))],
        "srsd-irrelevant": [(folder / "srsd.tsv", lambda entry: drawn(entry, seed, irrelevant=3))],
        "own": [(OWN_LAWS, lambda entry: drawn(entry, seed, rows=200))],
        "classic": [(folder / "classic.csv", lambda entry: classic(entry, seed))],
    }
    makers["own-unseen"] = makers["own"]
    makers["srbench"] = [
        *makers["feynman"],
        (folder / "strogatz/formulas.tsv", lambda entry: strogatz(folder, entry, seed)),
    ]
    for path, make in makers[name]:
        for entry in read_table(path):
            if _belongs(entry, name):
                yield entry["name"], lambda entry=entry, make=make: make(entry)


def _belongs(entry: dict[str, str], suite: str) -> bool:
    if suite == "classic":
        return bool(re.fullmatch(r"(Nguyen|Keijzer|Korns|Livermore)-.*\d", entry["name"]))
    return not suite.startswith("own") or entry["group"] == suite


def is_law(formula: sympy.Expr, problem: Problem) -> bool:
    """Say whether a formula is short, and is the law on each test row once it is refitted without noise."""
    if count_nodes(formula) > 2 * count_nodes(problem.law) + 4:
        return False
    start: list[float] = []
    names: list[sympy.Symbol] = []

    def freed(part: sympy.Expr) -> sympy.Expr:
        if part.is_Float or (part.is_Number and abs(part) != 1):
            start.append(float(part))
            names.append(sympy.Dummy())
            return names[-1]
        if part.is_Pow and part.exp.is_Rational:
            return sympy.Pow(freed(part.base), part.exp, evaluate=False)
        return part.func(*map(freed, part.args), evaluate=False) if part.args else part

    body = freed(formula)
    function = sympy.lambdify([*sympy.symbols(list(problem.X)), names], body)
    truth, expected = values(problem.law, problem.X), values(problem.law, problem.X_test)

    def misfit(changes: np.ndarray, X: pd.DataFrame = problem.X, y: np.ndarray = truth) -> np.ndarray:
        ratios = (function(*X.to_numpy().T, np.array(start) * (1 + changes)) - y) / np.where(y == 0, 1, np.abs(y))
        return np.nan_to_num(np.arcsinh(ratios), nan=50, posinf=50, neginf=50)

    changes = np.zeros(len(start))
    with np.errstate(all="ignore"):
        for loss in ("soft_l1", "linear"):
            if start and np.abs(misfit(changes, problem.X_test, expected)).max() >= 1e-6:
                tolerances = dict.fromkeys(("xtol", "ftol", "gtol"), 1e-15)
                changes = least_squares(misfit, changes, loss=loss, f_scale=0.01, max_nfev=40, **tolerances).x
        return bool(np.abs(misfit(changes, problem.X_test, expected)).max() < 1e-6)


def passes_srbench(formula: sympy.Expr, problem: Problem) -> bool:
    """SRBench's test: with numbers rounded to three decimals, the difference from the law or the ratio is constant.

    SRBench asks SymPy to simplify, which can take minutes. Here it must be constant to nine digits on the test rows.
    """

    def rounded(expression: sympy.Expr) -> np.ndarray:
        decimal = expression.xreplace({sympy.pi: sympy.Float(np.pi)}).doit()
        return values(decimal.xreplace({each: round(each, 3) for each in decimal.atoms(sympy.Float)}), problem.X_test)

    found, law = rounded(formula), rounded(problem.law)
    with np.errstate(all="ignore"):
        return bool(np.ptp(found - law) < 1e-9 * law.std() or np.ptp(found / law) < 1e-9 * np.abs(found / law).mean())
