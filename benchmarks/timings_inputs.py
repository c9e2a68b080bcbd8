"""Inputs of any size for the timings. Nothing in mgp was tuned to them."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd

from mgp import FeatRegressor, Study
from mgp.baselines import paper_systems
from mgp.problems import ForecastProblem, RegressionProblem
from mgp.program.expression import Variable
from mgp.program.parsing import parse_typed
from mgp.studies.paper import boolean_problems


@cache
def orders(rows):
    """A shop's orders: ten numbers, one of them with gaps, two columns of categories, a date and an identifier."""
    rng = np.random.default_rng(rows)
    table = pd.DataFrame(rng.lognormal(0, 0.6, (rows, 10)).round(3), columns=[f"n{each}" for each in range(10)])
    table["region"], table["product"] = rng.choice(list("NESW"), rows), rng.choice([f"p{i}" for i in range(12)], rows)
    cost = 20 * table.n0 * np.sqrt(table.n1) + 9 * np.tanh(table.n2 - table.n3) + 6 * (table.region == "N")
    table["day"] = (np.datetime64("2020-01-01") + rng.integers(2000, size=rows)).astype(str)
    return table.assign(
        n4=table.n4.mask(rng.random(rows) < 0.05), id=range(rows), cost=(cost + rng.normal(0, 2, rows)).round(2)
    )


def inputs(rows):
    return orders(rows).drop(columns="cost")


def classes(rows):
    return pd.qcut(orders(rows).cost, 3, ["low", "middle", "high"]).astype(str)


@cache
def saved(rows, name="csv"):
    """Write the orders to a file in the current folder, and return its name."""
    table, path = orders(rows), f"orders-{rows}.{name}"
    writers = {
        "csv": lambda: table.to_csv(path, index=False),
        "european.csv": lambda: table.to_csv(path, index=False, sep=";", decimal=","),
        "classes.csv": lambda: table.assign(cost=classes(rows)).to_csv(path, index=False),
        "numbers.csv": lambda: table.select_dtypes("number").to_csv(path, index=False),
        "parquet": lambda: table.to_parquet(path),
        "xlsx": lambda: table.to_excel(path, index=False),
    }
    writers[name]()
    return path


@cache
def fitted():
    model = FeatRegressor(random_state=0).fit(inputs(2000), orders(2000).cost)
    model.save("model.json")
    return model


@cache
def assay(rows):
    """A saturating response in eight batches, with a stated form and known units."""
    rng = np.random.default_rng(rows)
    dose, mass, batch = rng.uniform(0.1, 9, rows), rng.uniform(1, 3, rows), rng.integers(8, size=rows)
    rate = (20 + batch / 4) * dose / (1.7 + dose) / mass * rng.normal(1, 0.02, rows)
    table = pd.DataFrame({"dose": dose, "mass": mass, "batch": np.char.add("b", batch.astype(str)), "rate": rate})
    table.round(3).to_csv(f"assay-{rows}.csv", index=False)
    return table.drop(columns="rate"), table.rate


def sales(rows):
    """Hourly sales, with a trend and daily and yearly seasons."""
    hours = np.arange(rows)
    counts = 50 + hours / 900 + 9 * np.sin(2 * np.pi * hours / 24) + 6 * np.cos(2 * np.pi * hours / 8766)
    times = pd.date_range("2015-01-01", periods=rows, freq="h").astype(str)
    return pd.DataFrame({"time": times}), np.random.default_rng(rows).poisson(counts)


def tiny(noise):
    """Write 30 rows of a simple law to a file, and return its name."""
    a, b, errors = np.random.default_rng(0).uniform((1, 1, -noise), (5, 5, noise), (30, 3)).round(2).T
    pd.DataFrame({"a": a, "b": b, "y": 2 * a * b + errors}).to_csv(f"tiny-{noise}.csv", index=False)
    return f"tiny-{noise}.csv"


@cache
def long_model(terms):
    """A model whose one formula has so many terms, of 11 nodes each. It is also saved, as TERMS.json."""
    text = "+".join(f"{each + 2}*sin(n{each % 4}*{each + 2}+n3)*n{5 + each % 5}" for each in range(terms))
    model = fitted().select(0)
    variables = {name: Variable(column) for column, name in enumerate(model.formula_.inputs.names)}
    model.formula_ = replace(model.formula_, expressions=(parse_typed(text, variables),))
    model.front_ = [model.formula_]
    model.save(f"{terms}.json")
    return model


def numbers(rows):
    return RegressionProblem(orders(rows)[["n0", "n1", "n2", "n3"]], orders(rows).cost)


def curve(points):
    x = np.linspace(-1, 1, points)
    return RegressionProblem(x, np.exp(x) * np.sin(5 * x))


def weather(days):
    walks = np.random.default_rng(days).normal(size=(days + 4, 3))
    table = pd.DataFrame(walks, pd.date_range("1930-01-01", periods=days + 4), ["WDSP", "TEMP", "MAX"])
    return ForecastProblem(table.rolling(5).mean().dropna())


def scored_problems(count):
    problems = list(boolean_problems(count).values())
    ones = np.array([problem.y.mean() for problem in problems])
    return SimpleNamespace(problems=problems, values=np.abs(ones - 0.5) + np.random.default_rng(0).random(count) / 9)


@cache
def finished_study(runs):
    """A file such as ``mgp study boolean --runs 10`` leaves, of about so many runs. Their results are made up."""
    from mgp.studies.measures import Measures  # Here, so that the other inputs serve any checkout
    from mgp.studies.store import Store

    study = Study(f"{runs}.db", paper_systems(), boolean_problems(runs // 210), 10)
    rng = np.random.default_rng(0)
    with Store(study.path) as store:
        ids = study.ids_in(store)
        store.add(
            (system, problem, run, run, *Measures(rng.random() < 0.5, rng.random(), 50_000), 0.03)
            for system in ids.systems
            for problem in ids.problems
            for run in range(10)
        )
    return study
