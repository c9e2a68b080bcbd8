import pickle

import numpy as np
import pandas as pd
import pytest

from mgp.problems import ForecastProblem


def weather(seed, days=150):
    """Return a shuffled table with days and values missing."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.random((days, 2)), pd.date_range("2020-01-01", periods=days), ["WDSP", "TEMP"])
    return table.mask(rng.random(table.shape) < 0.1).sample(frac=0.85, random_state=seed)


@pytest.mark.parametrize("max_gap", [0, 1, 7])
@pytest.mark.parametrize("seed", range(3))
def test_every_input_is_its_calendar_day_or_the_last_known_before_it(seed, max_gap):
    table, lags = weather(seed), 3
    known = {name: column.dropna().to_dict() for name, column in table.items()}

    def value(name, day, lag):
        earlier = (day - pd.Timedelta(days=back) for back in range(lag, lag + max_gap + 1))
        return next((known[name][each] for each in earlier if each in known[name]), None)

    rows = {day: [value(name, day, lag) for name in table for lag in (1, 2, 3)] for day in sorted(known["WDSP"])}
    rows = {day: row for day, row in rows.items() if None not in row}
    problem = ForecastProblem(table, lags=lags, max_gap=max_gap)
    assert problem.names == ("WDSP_lag1", "WDSP_lag2", "WDSP_lag3", "TEMP_lag1", "TEMP_lag2", "TEMP_lag3")
    assert list(problem.dates) == list(rows)
    assert problem.X.tolist() == list(rows.values())
    assert problem.y.tolist() == [known["WDSP"][day] for day in rows]


def test_changing_a_day_and_all_later_ones_leaves_its_inputs_alone():
    table = weather(0)
    problem = ForecastProblem(table)
    assert problem.X.shape[1] == 60
    for row in range(0, len(problem.y), 7):
        changed = ForecastProblem(table.add(100.0 * (table.index >= problem.dates[row]), axis=0))
        np.testing.assert_array_equal(changed.X[: row + 1], problem.X[: row + 1])
        assert changed.y[row] == problem.y[row] + 100


def test_clock_changes_and_times_of_day_shift_nothing():
    table = weather(0)
    local = table.set_axis((table.index + pd.Timedelta(hours=23)).tz_localize("America/Chicago"))
    assert ForecastProblem(local) == ForecastProblem(table)


def test_a_column_that_is_mostly_missing_is_left_out():
    assert ForecastProblem(weather(0).assign(DEWP=np.nan)) == ForecastProblem(weather(0))


def test_split_and_series_keep_the_order_of_time():
    problem = pickle.loads(pickle.dumps(ForecastProblem(weather(0))))
    earlier, later = problem.split(0.75)
    assert earlier.dates.max() < later.dates.min() and len(earlier.y) == round(0.75 * len(problem.y))
    np.testing.assert_array_equal(np.vstack([earlier.X, later.X]), problem.X)
    np.testing.assert_array_equal(problem.series, pd.Series(problem.y, problem.dates).asfreq("D"))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (weather(0, days=30), "too short for a window of 30 days"),
        (weather(0)[:0], "too short"),
        (weather(0).assign(WDSP=np.nan), "too short"),
        (weather(0).reset_index(drop=True), "indexed by dates"),
        (weather(0).to_numpy(), "indexed by dates"),
        (weather(0).assign(NAME="Dayton"), "'NAME' must hold numbers"),
        (pd.concat([weather(0), weather(0)[:1]]), "more than one row for 2020"),
        (weather(0)[["TEMP"]], "target must be one of 'TEMP'"),
    ],
)
def test_bad_input_names_its_cause(table, message):
    with pytest.raises(ValueError, match=message):
        ForecastProblem(table)
