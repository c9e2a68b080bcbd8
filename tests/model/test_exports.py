import runpy
import warnings
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from mgp import FeatClassifier, FeatRegressor, Formula
from mgp.model import plots
from mgp.model.notation import MATHML, Writer, mathml_text
from mgp.model.report import report
from mgp.program.expression import Sum, Variable
from tests.model.libreoffice import computed
from tests.support import AWKWARD, messy_table, sympy_values

pytestmark = pytest.mark.filterwarnings("ignore::mgp.InputWarning")

X, y = messy_table()
X = X.drop(columns="day")  # Dates have tests of their own.
SIZE, AGE, COLOUR = AWKWARD
# Zeros, negatives, far values, new gaps and a new category
ROWS = pd.concat([X[:12], X[:4].assign(**{SIZE: [0, -2.5, 40, np.nan], COLOUR: ["green", " blue ", None, "NA"]})])[
    AWKWARD
]
TYPED = [
    "-a**2 + (-a)**3 - 2**b",
    "a/(b*c) - 1/a + 1e-7*c/b**2",
    "abs(a - b)**1.5/sqrt(c) + abs(a)**(-b/3) + (a**2)**b",
    "max(a, -2)*sign(b - c) + min(a, b) + (a < b)",
    "exp(-a*b) + log(abs(a + 1))*tanh(c) - sin(a)**2*cos(1/b)",
    "-3.5",
]
ACCENTS = pd.DataFrame({"drink": ["tea", "tea", "tea", "caf\xe9", "cafe\u0301"] * 6})
NUMBERS = pd.DataFrame({"a": [-1.5, 0.5, 3.0], "b": [2.0, -3.0, 0.25], "c": [1.0, 4.0, 0.5]})


@pytest.fixture(scope="module")
def models():
    settings = {"max_evaluations": 1500, "max_size": 100, "random_state": 0}
    return [
        FeatRegressor(**settings).fit(X, y),
        FeatRegressor.from_paper(population_size=50, **settings).fit(X, y),
        FeatClassifier(**settings).fit(X, y > y.median()),
        FeatClassifier(**settings).fit(X, pd.qcut(y, 3, labels=["low", '<"mid">', "=high"])),
    ]


@pytest.fixture(scope="module")
def cases(models):
    accented = FeatRegressor(max_evaluations=100, random_state=0).fit(ACCENTS, [0, 0, 0, 1, 1] * 6).formula_
    assert (
        accented.predict(ACCENTS[2:5]) == pytest.approx([0, 1, 1], abs=1e-3) and len(accented.inputs.definitions) == 1
    )
    fronts = [(each, ROWS) for model in models for each in model.front_]
    return [*fronts, (accented, ACCENTS), *((Formula.parse(text), NUMBERS) for text in TYPED)]


def assert_same(actual, expected):
    if expected.dtype.kind == "f":
        finite = np.isfinite(expected)
        np.testing.assert_allclose(np.array(actual, object)[finite].astype(float), expected[finite], 1e-9, 1e-9)
    else:
        assert list(actual) == expected.tolist()


def symbol_values(formula, rows):
    values = formula.inputs.encode(rows, formula.definitions)
    return pd.DataFrame({each.name: values[index] for index, each in formula.definitions.items()}, range(len(rows)))


def test_typed_formulas_match_python():
    scope = vars(np) | dict(NUMBERS.items()) | {"max": np.maximum, "min": np.minimum}
    for text in TYPED:
        assert_same(np.zeros(3) + eval(text, scope), Formula.parse(text).predict(NUMBERS))


def test_numpy_source_equals_predict(cases):
    for formula, rows in cases:
        module = {}
        exec(formula.to_numpy(), module)
        with np.errstate(all="ignore"):
            assert_same(module["predict"](rows), formula.predict(rows))
            assert_same(module["predict"](rows.to_dict("list")), formula.predict(rows))
            if formula.classes:
                assert_same(module["predict_proba"](rows), formula.predict_proba(rows))


def test_numpy_source_reads_codes_as_numbers_and_gives_dates_as_labels():
    codes = pd.DataFrame({"code": ["007", "008", "009"] * 20})
    days = pd.to_datetime(["2020-01-01", "2021-01-01", "2022-01-01"] * 20)
    model = FeatClassifier(max_evaluations=100, random_state=0).fit(codes.astype("category"), days)
    exec(model.to_numpy(), module := {})
    for rows in (codes, codes.astype(int)):
        np.testing.assert_array_equal(module["predict"](rows), days)


def test_an_infinite_score_decides_the_class():
    formula, rows = replace(Formula.parse("1/a"), classes=("no", "yes")), pd.DataFrame({"a": [0.0, -0.5]})
    exec(formula.to_numpy(), module := {})
    with np.errstate(divide="ignore"):
        assert formula.predict(rows).tolist() == module["predict"](rows).tolist() == ["yes", "no"]


def test_sympy_and_text_equal_the_outputs(cases):
    for formula, rows in cases:
        symbols, several = symbol_values(formula, rows), len(formula.expressions) > 1
        for index, symbolic in enumerate(formula.to_sympy() if several else [formula.to_sympy()]):
            expected = formula.outputs(rows)[:, index]
            assert_same(sympy_values(symbolic, symbols.columns, symbols.to_numpy()), expected)
            text = str(replace(formula, digits=17, expressions=formula.expressions[index : index + 1]))
            assert_same(Formula.parse(text).predict(symbols.assign(spare=0)), expected)


def test_rounded_text_is_as_good_as_the_model(models):
    for formula in models[0].front_:
        copied = Formula.parse(str(formula)).predict(symbol_values(formula, X).assign(spare=0))
        assert np.mean((copied - y) ** 2) == pytest.approx(formula.training_error, 0.02)


def test_spreadsheet_formulas_equal_predict_in_libreoffice(cases, tmp_path):
    cases = [each for each in cases if each[0].size <= 150]  # The longest members do not fit in a cell.
    for (formula, rows), cells in zip(cases, computed(cases, tmp_path), strict=True):
        # A sheet has no infinity, so it shows an error even where tanh(1/0) is 1.
        kept = ~((cells == "#DIV/0!") & (rows == 0).any(axis=1).to_numpy())
        kept &= np.isfinite(formula.outputs(rows)).all(axis=1)
        assert_same(cells[kept], formula.predict(rows)[kept])


def test_numpy_source_survives_any_code_page(tmp_path):
    rows = pd.DataFrame({"größe µ": ["−1", "2", "—"] * 8, "温度": ["α", "α", "é", "é"] * 6})
    model = FeatClassifier(max_evaluations=100, random_state=0).fit(rows, ["süß", "süß", "λ", "λ"] * 6)
    formula = replace(model.formula_, expressions=(Sum(-1.5, ((Variable(0), 1.0), (Variable(2), 2.0))),))
    (tmp_path / "exported.py").write_text(formula.to_numpy(), "cp1252")
    assert_same(runpy.run_path(str(tmp_path / "exported.py"))["predict"](rows), formula.predict(rows))


def test_latex():
    formula = Formula.parse("-2e-7*`50% of $x_1`/sqrt(abs(b)) + (c + 1)^2")
    assert formula.to_latex() == (
        r"\text{y} = -\frac{2 \times 10^{-7} \cdot \text{[50\% of \$x\_1]}}{\sqrt{\left|\text{b}\right|}}"
        r" + {\left(\text{c} + 1\right)}^{2}"
    )


def test_mathml_is_well_formed_and_holds_names_as_text(cases):
    for formula, _ in cases:
        write = Writer(MATHML, list(map(mathml_text, formula.inputs.names)))
        tree = ElementTree.fromstring(f"<math>{''.join(map(write, formula.expressions))}</math>")
        assert {each.text for each in tree.iter("mtext")} == {each.name for each in formula.definitions.values()}


def test_a_notebook_typesets_a_fitted_model(models):
    assert models[0]._repr_mimebundle_()["text/latex"].startswith(r"$\displaystyle \begin{aligned}")
    assert not hasattr(models[0], "_repr_html_")
    assert "text/html" in FeatRegressor()._repr_mimebundle_()


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value[:5] for name, value in attributes if name in ("src", "srcset", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(("index", "pictures"), [(0, 6), (3, 5)])
def test_the_report_is_self_contained_and_names_stay_text(models, index, pictures):
    model = models[index]
    with warnings.catch_warnings(action="error"):
        page = Tags(report(model, X, model.predict(X) if index else y))
    assert not page.tags & {"b", "i", "script", "link"}
    assert page.sources == ["data:"] * pictures
    assert SIZE in page.text


def test_plots_hold_the_models_own_numbers(models):
    model = models[0]
    training, given, _ = plots.front(model, X, y).axes[0].lines
    np.testing.assert_allclose(given.get_xydata(), training.get_xydata(), 1e-6)
    np.testing.assert_allclose(
        plots.residuals(model, X, y).axes[0].collections[0].get_offsets()[:, 1], y - model.predict(X)
    )
    grid, effect = plots.effects(model, X).axes[0].lines[0].get_data()
    assert np.ptp(effect - grid**2) < 0.2


def test_the_front_can_be_scored_and_any_member_used(models):
    model, (rows, target) = models[0], messy_table(seed=1)
    table = model.front_table(rows, target)
    assert table["size"].is_monotonic_increasing
    assert table.score[table.chosen].item() == model.score(rows, target)
    assert model.select(1).score(rows, target) == table.score[1] < model.score(rows, target)


def test_shares():
    rows = pd.DataFrame({"a": [0.0, 2], "b": [0.0, 1]})
    assert Formula.parse("3*a - 2*b^2 + 5").shares(rows).to_dict() == {"a": 0.75, "b**2": 0.25}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("__import__('os').getcwd()", "not part of|no function"),
        ("a.real", "not part of"),
        ("open(a)", "no function 'open'"),
        ("sin(a, b)", "of 2 arguments"),
        ("a +", "cannot be read"),
        ("9**9**9**9", "not a finite number"),
        ("a/0", "not a finite number"),
        ("sin(" * 150 + "a" + ")" * 150, "nested more than 100"),
        ("(" * 4000 + "a" + ")" * 4000, "nested more than 100"),
        ("-" * 9000 + "a", "nested more than 100"),
        ("a+" * 9000 + "a", "at most 10,000"),
    ],
    ids=lambda value: value[:12],
)
def test_bad_formulas_are_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        Formula.parse(text)
