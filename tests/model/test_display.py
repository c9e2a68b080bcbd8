import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from mgp import Formula, FormulaRegressor
from mgp.model.display import Display
from mgp.model.uncertainty import Uncertainty
from mgp.program.constants import constants_in, template_of
from mgp.program.expression import Variable
from mgp.program.parsing import parse_typed
from mgp.tables.inputs import learn_inputs
from tests.model.test_latex import assert_compiles

rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "x": rng.uniform(1, 3, 200),
        "a": rng.uniform(1, 3, 200),
        "site": rng.choice(["north", "east", "south", "west"], 200, p=[0.4, 0.2, 0.2, 0.2]),
        "soil": rng.choice(["clay", "loam", "sand"], 200, p=[0.6, 0.2, 0.2]),
    }
)
LONG = " + ".join(f"{0.01 * power + 0.001:g}*(x - {power}.25)**2*a" for power in range(1, 7))
TEXTS = [
    "2*x + 3*EAST + 3*SOUTH - WEST + 1",
    "(EAST + WEST - 0.3)*log(x)*2 + 5*LOAM",
    "2*EAST*max(x, 2) - 4*WEST*max(x, 2) + SOUTH*x",
    "3*exp(0.5*EAST - 0.2*SOUTH + 0.1*LOAM + 0.3*SAND + 0.1*x)",
    "(EAST + 2*WEST)*(LOAM - SAND + 0.5) + x/(1 + EAST + SOUTH)",
    f"2*exp({LONG} + EAST - WEST)",
    LONG,
]


def formula_of(text, has_errors=False):
    inputs = learn_inputs(X, np.ones(len(X)))
    names = {(each.category.upper() or each.column): Variable(place) for place, each in enumerate(inputs.definitions)}
    template = template_of(expression := parse_typed(text, names))
    count = len(constants_in(template))
    uncertainty = Uncertainty(template, (0.1,) * count, ("",) * count, (), 100, 1) if has_errors else None
    return Formula((expression,), inputs, uncertainty=uncertainty)


def read_as_a_person(text, row):
    """Look the row up in the printed tables, and work the printed equations out from the last to the first."""
    equations, *tables = re.sub(r"\nA statement.*", "", text).strip().split("\n\n")
    scope = {"exp": np.exp, "log": np.log, "max": max, **row}
    for header, *lines in ([re.split(r"  +", line) for line in table.splitlines()] for table in tables):
        category = row[header[0]]
        values = next(line[1:] for line in lines if category in line[0].split(", ") or "any other" in line[0])
        scope |= {
            name.partition("[")[0]: {category: float(each)} for name, each in zip(header[1:], values, strict=True)
        }
    for equation in reversed(re.split(r"\n(?=\S)", equations)):
        exec(re.sub(r"`(\w+) is (\w+)`", r"(\1 == '\2')", equation.replace("\n", "")), scope)
    return scope["y"]


@pytest.mark.filterwarnings("ignore::mgp.InputWarning")
@pytest.mark.parametrize("has_errors", [False, True])
@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_a_reader_gets_the_predictions_from_the_text(text, has_errors):
    formula, rows = formula_of(text, has_errors), pd.concat([X[:40], X[:2].assign(site="new", soil="peat")])
    shown = formula.to_text()
    np.testing.assert_allclose([read_as_a_person(shown, row) for row in rows.to_dict("records")], formula.predict(rows))
    assert max(map(len, shown.splitlines())) <= 100


def test_a_category_is_one_table_with_equal_values_merged():
    text = formula_of(TEXTS[0]).to_text()
    assert " is " not in text and "b[site]" in text  # The letter a is a column's name.
    rows = [re.split("  +", line) for line in text.splitlines()[3:]]
    assert [(set(label.split(", ")), value) for label, value in rows] == [
        ({"west"}, "-1"),
        ({"east", "south"}, "3"),
        ({"north", "or any other"}, "0"),
    ]


def test_a_stated_formula_keeps_its_own_symbols_and_each_groups_error():
    y = X.site.map({"north": 1, "east": 2, "south": 3, "west": 4}) * X.x + X.soil.eq("clay") + rng.normal(0, 0.1, 200)
    formula = FormulaRegressor("V[site]*x - base[soil] + k*a").fit(X, y).formula_
    assert Display(formula, names_constants=True).text() == "y = V[site]*x - base[soil] + k*a"
    exact = replace(formula, digits=17).to_text()
    np.testing.assert_allclose(
        [read_as_a_person(exact, row) for row in X[:9].to_dict("records")], formula.predict(X[:9])
    )
    expected = smf.ols("y ~ 0 + soil + site:x + a", X.assign(y=y)).fit().bse
    slopes = next(each for each in Display(formula).lookups.values() if each.stem == "V")
    assert slopes.errors == pytest.approx({site: expected[f"site[{site}]:x"] for site in set(X.site)}, 1e-5)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_tables_and_long_formulas_compile(tmp_path):
    lines = [replace(formula_of(text), digits=4).to_latex() for text in TEXTS]
    assert r"\begin{cases}-1 & \text{west}" in lines[0] and lines[-1].count(r"\\") == 5
    assert_compiles(lines, tmp_path)
