"""The problems of Graff, Poli and Flores (2013) and the systems of both papers, ready for a `Study`."""

import warnings
from collections import defaultdict
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from mgp.baselines import (
    CGP,
    GEP,
    GP,
    GSGP,
    MRGP,
    SIHC,
    System,
    autoregressive_systems,
    comparison_systems,
    paper_systems,
)
from mgp.baselines.functions import FORECAST_SET
from mgp.checks import check_number
from mgp.problems import BooleanProblem, ForecastProblem, Problem, random_rational, read_gsod

PROBLEMS = 1100  # 500 to train on, then 600 to validate


def boolean_problems(count: int = PROBLEMS) -> dict[str, Problem]:
    """Distinct random functions of four inputs. A smaller count gives the first of the same ones."""
    check_number("The number of problems", count, Integral, 1, 2**16)
    tables = np.random.default_rng(2013).permutation(2**16)[:count]
    return {f"boolean-{index:04}": BooleanProblem(table >> np.arange(16) & 1) for index, table in enumerate(tables)}


def rational_problems(count: int = PROBLEMS) -> dict[str, Problem]:
    """Random rational functions at 21 points. A smaller count gives the first of the same ones."""
    check_number("The number of problems", count, Integral, 1)
    return {f"rational-{index:04}": random_rational(np.random.default_rng([2013, index])) for index in range(count)}


def wind_problems(folder: Path, count: int | None = None) -> dict[str, Problem]:
    """One problem for each station with GSOD files anywhere under `folder`, by rising station number."""
    if count is not None:
        check_number("The number of problems", count, Integral, 1)
    stations = defaultdict(list)
    for path in sorted(Path(folder).rglob("*")):
        if {".op", ".csv"} & set(path.suffixes):
            stations[path.name.replace("-", "")[:11]].append(path)
    problems: dict[str, Problem] = {}
    for station in sorted(stations)[:count]:
        table = read_gsod(*stations[station])
        try:
            problems[station] = ForecastProblem(table)
        except ValueError as error:
            warnings.warn(f"Station {station} is left out. {error}", stacklevel=2)
    if not problems:
        raise ValueError(f"{folder} holds no usable GSOD station, in .op, .op.gz or .csv files")
    return problems


def wind_systems() -> dict[str, System]:
    """The five forecasters of Table 9. The paper does not say which of its settings GP and SIHC had."""
    evolved = paper_systems()
    return autoregressive_systems() | {name: evolved[name] for name in ("gp-tournament-x0-m100", "sihc-subtree-500")}


def regression_systems() -> dict[str, System]:
    """One system of each family, at 50,000 evaluations. All but GSGP have sines, roots, logarithms and exponentials."""
    families: dict[str, Any] = {
        "gp": GP(tournament_size=7, mutation_rate=0.1),
        "gep": GEP(),
        "cgp": CGP(),
        "sihc": SIHC(),
    }
    shared = {"functions": FORECAST_SET, "constant_range": (-1, 1), "max_evaluations": 50_000}
    families |= comparison_systems()
    systems = {name: replace(system, **shared) for name, system in families.items()}
    return systems | {"gsgp": GSGP(generations=500), "mrgp": MRGP(generations=50)}
