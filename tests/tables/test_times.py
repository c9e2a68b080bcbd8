import json
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import mgp
from mgp import FeatRegressor, Formula, FormulaRegressor, InputWarning
from mgp.program.expression import Sum, Variable
from mgp.tables.inputs import learn_inputs
from tests.model.libreoffice import computed

DAYS = pd.Series(pd.date_range("2019-03-05", periods=200, freq="5D"))
HOURS = pd.Series(pd.date_range("2024-02-20 01:30", periods=200, freq="5h"))
WAITS = pd.Series(pd.to_timedelta(np.arange(200) * 13, unit="min"))
YEARLY, WEEKLY, DAILY = ([f"sin_{unit}(c)", f"cos_{unit}(c)"] for unit in ("year", "week", "day"))


def frame(cells, name="c"):
    return pd.DataFrame({name: cells})


def learn(cells, name="c"):
    return learn_inputs(frame(cells, name), np.ones(len(cells)))


def of_every_symbol(cells):
    inputs = learn(cells)
    return Formula((Sum(0.5, tuple((Variable(index), 3.0**index) for index in range(len(inputs.names)))),), inputs)


def exported(formula):
    assert formula.to_numpy().isascii()
    exec(formula.to_numpy(), module := {})
    return module["predict"]


@pytest.mark.parametrize(
    ("periods", "step", "names"),
    [
        (30, "YS", ["years(c)"]),
        (30, "6MS", ["years(c)"]),
        (12, "QS", ["years(c)", *YEARLY]),
        (12, "MS", ["years(c)", *YEARLY]),
        (26, "W", ["years(c)"]),
        (800, "D", ["years(c)", *YEARLY, *WEEKLY]),
        (40, "B", ["days(c)", *WEEKLY]),
        (100, "h", ["days(c)", *DAILY]),
        (100, "min", ["days(c)"]),
    ],
)
def test_a_season_needs_dates_that_can_show_it(periods, step, names):
    assert list(learn(pd.date_range("2020-01-01", periods=periods, freq=step)).names) == names


def test_the_symbols_follow_the_calendar():
    dates = pd.Series(pd.date_range("1965-06-01", periods=20_000, freq="29h"))
    years, sin_year, cos_year, sin_week, cos_week = learn(dates).encode(frame(dates), range(5)).values()
    of_year = (dates.dt.day_of_year - 1 + dates.dt.hour / 24) / 365.25
    np.testing.assert_allclose(years, dates.dt.year - 1965 + of_year, atol=0.004)
    np.testing.assert_allclose(cos_year + 1j * sin_year, np.exp(2j * np.pi * of_year), atol=0.025)
    of_week = (dates.dt.day_of_week + dates.dt.hour / 24) / 7
    np.testing.assert_allclose(cos_week + 1j * sin_week, np.exp(2j * np.pi * of_week), atol=1e-9)


MONTHS = pd.Series(pd.date_range("1998-01-01", periods=40, freq="MS"))
SPELLINGS = [
    *((DAYS, DAYS.dt.strftime(each)) for each in ("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", " %d.%m.%Y")),
    *((DAYS, DAYS.dt.strftime(each)) for each in ("%d-%b-%y", "%d%b%Y", "%d %B %Y", "%A, %B %d, %Y")),
    *((HOURS, HOURS.dt.strftime(each)) for each in ("%Y-%m-%dT%H:%M:%S.000Z", "%m/%d/%Y %I:%M %p", "%F %T+02:00")),
    *((MONTHS, MONTHS.dt.strftime(each)) for each in ("%Y-%m", "%b %Y")),
    (MONTHS[::3], MONTHS[::3].dt.to_period("Q")),
    (DAYS, DAYS.dt.date),
    (DAYS, DAYS.astype("date32[pyarrow]")),
    (HOURS, HOURS.dt.tz_localize("Asia/Tokyo")),
    (WAITS, WAITS.astype(str)),
    (WAITS, pd.Series([each.to_pytimedelta() for each in WAITS], dtype=object)),
    (-WAITS, (-WAITS).astype(str)),
]


@pytest.mark.parametrize(("clean", "saved"), SPELLINGS, ids=[str(each.iloc[1]) for _, each in SPELLINGS])
def test_times_as_people_save_them_give_what_clean_ones_do(clean, saved):
    expected = of_every_symbol(clean).predict(frame(clean))
    for formula in map(of_every_symbol, (clean, saved)):
        for cells in (clean, saved):
            np.testing.assert_allclose(formula.predict(frame(cells)), expected, atol=1e-7)
            np.testing.assert_allclose(exported(formula)(frame(cells)), expected, atol=1e-7)


@pytest.mark.parametrize("cells", [DAYS, WAITS, HOURS.dt.tz_localize("Asia/Tokyo")])
def test_other_tables_give_what_pandas_does(cells):
    formula, table = of_every_symbol(cells), frame(cells)
    for other in (pl.from_pandas(table), table.to_numpy(), table.to_numpy(object)):
        np.testing.assert_allclose(formula.predict(other), formula.predict(table), atol=1e-7)
        np.testing.assert_allclose(exported(formula)(other), formula.predict(table), atol=1e-7)
    np.testing.assert_allclose(formula.predict(pa.table(table)), formula.predict(table))


def test_the_order_of_day_and_month_is_never_guessed():
    unclear = MONTHS.dt.strftime("%d/%m/%Y")
    assert "either the day or the month" in learn(unclear).left_out["c"]
    for predict in (of_every_symbol(DAYS).predict, exported(of_every_symbol(DAYS))):
        with pytest.raises(ValueError, match="either the day or the month"):
            predict(frame(unclear))


def test_the_order_of_training_holds_for_later_rows():
    formula = of_every_symbol(DAYS.dt.strftime("%d/%m/%Y"))
    assert formula.predict(frame(["01/02/2021"])) == formula.predict(frame(["2021-02-01"]))
    with pytest.raises(ValueError, match=r"row 1, that is no date with the day first.*'01/13/2021'"):
        formula.predict(frame(["01/02/2021", "01/13/2021"]))


@pytest.mark.parametrize("slip", ["31/02/2020", "01/13/2020", "soon", "13/01/55"])
def test_a_cell_that_is_no_date_is_named_by_its_row_alone(slip):
    reason = learn([*DAYS.dt.strftime("%d/%m/%Y"), slip]).left_out["c"]
    assert "row 200" in reason
    assert slip not in reason


@pytest.mark.parametrize("cells", [["7 days", "14 days"], ["1.2.10", "1.3.11"], ["May", "June"], ["08:00", "20:00"]])
def test_categories_that_look_like_times_stay_categories(cells):
    assert list(learn(cells * 20).categories) == ["c"]


def test_a_seasonal_series_is_predicted_a_year_ahead_and_saved(tmp_path):
    dates = pd.date_range("2010-01-01", periods=108, freq="MS")
    truth = 50 + 0.8 * np.arange(108) / 12 - 10 * np.cos(2 * np.pi * (dates.day_of_year.to_numpy() - 20) / 365.25)
    X, y = frame(dates.strftime("%d %b %Y"), "date"), truth + np.random.default_rng(0).normal(0, 0.5, 108)
    model = FeatRegressor(effort=0.05, random_state=0).fit(X[:96], y[:96])
    model.save(tmp_path / "model.json")
    with warnings.catch_warnings(action="error"):
        np.testing.assert_allclose(model.predict(X[96:]), truth[96:], atol=1.5)
    loaded = mgp.load(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict_interval(X), model.predict_interval(X))
    assert "`years(date)` is the time since 2010-01-01, in years; sin_year and cos_year" in loaded.to_text()
    with pytest.warns(InputWarning, match="far outside the training range of 'date'.$"):
        model.predict(frame(["1 Jan 2090"], "date"))


@pytest.mark.parametrize("name", ["DOB", "date_of_birth", "BirthDate"])
def test_a_model_file_holds_no_date_of_birth(name, tmp_path):
    births = pd.Series(pd.date_range("1934-05-17", periods=200, freq="101D"))
    FeatRegressor(effort=0.01, random_state=0).fit(frame(births, name), 2020 - births.dt.year).save(tmp_path / "m")
    (written,) = json.loads((tmp_path / "m").read_text())["inputs"]["definitions"]
    assert [written[each] for each in ("low", "fill", "high")] == [0, 31.5, 60]
    assert pd.Timestamp("2001") + pd.Timedelta(days=written["clock"]["origin"]) == pd.Timestamp("1930")


@pytest.mark.filterwarnings("ignore::mgp.InputWarning")
def test_a_sheet_and_the_numpy_source_read_times_as_predict_does(tmp_path):
    gappy, old = of_every_symbol(DAYS.where(DAYS.index % 9 > 0)), of_every_symbol(DAYS - pd.Timedelta(days=60_000))
    long = Sum(0.0, tuple((Variable(index % 3), 1.0 + index) for index in range(60)))
    cases = [
        (gappy, [DAYS[3], None, "NA", "2021-07-04", " 2021-07-04T06:00:00"]),
        (replace(gappy, expressions=(long,)), [DAYS[3], None]),
        (old, [DAYS[3]]),
        (of_every_symbol(HOURS), [HOURS[7], "2024-03-01 18:45"]),
        (of_every_symbol(DAYS.dt.strftime("%d/%m/%Y")), ["01/02/2021", "3.4.2021", "25-1-2020", "2021-02-01", DAYS[1]]),
        (of_every_symbol(DAYS.dt.strftime("%m/%d/%Y")), ["01/02/2021", "3/14/2021"]),
        (of_every_symbol(WAITS), [WAITS[5], WAITS[190], "1:30:00", None]),
    ]
    unsure = [(gappy, ["01/02/2021", "soon"]), (cases[4][0], ["1/2/21", "01/13/2021", "01/02/2021 10:30"])]
    tables = [(formula, frame(pd.Series(cells, dtype=object))) for formula, cells in cases + unsure]
    sheets = computed(tables, tmp_path)
    for (formula, table), shown in zip(tables[: len(cases)], sheets, strict=False):
        assert shown.tolist() == pytest.approx(formula.predict(table).tolist())
        np.testing.assert_allclose(exported(formula)(table), formula.predict(table))
    assert {cell for shown in sheets[len(cases) :] for cell in shown} == {"#VALUE!"}


def test_a_stated_formula_reads_dates_by_their_symbols():
    table = frame(DAYS.dt.strftime("%d/%m/%Y"), "date")
    years = (DAYS - pd.Timestamp("2019")).dt.days / 365.2425
    y = 5 + 2 * years + 3 * np.cos(2 * np.pi * years)
    for trend in ("date", "`years(date)`"):
        model = FormulaRegressor(f"a + b*{trend} + c*`cos_year(date)`").fit(table, y)
        np.testing.assert_allclose(model.constants_.value, [5, 2, 3], atol=0.01)
    with pytest.raises(ValueError, match=r"does not give 'sin_day\(date\)'. It gives 'years\(date\)'"):
        FormulaRegressor("a*`sin_day(date)`").fit(table, y)
