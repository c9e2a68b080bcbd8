import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mgp import FeatRegressor, load
from mgp.model.report import report
from mgp.program.expression import Variable
from mgp.program.parsing import parse_typed

pytestmark = pytest.mark.filterwarnings("ignore::mgp.InputWarning")

rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "who": [f"Secret Person {row // 5}" for row in range(200)],
        "seen": [f"secret remark {row}" if row % 8 == 0 else None for row in range(200)],
        "ward": rng.choice(["Oncology", "Psychiatry"], 200),
        "salary": np.r_[987654.0, rng.uniform(1e4, 1e5, 199)],
        "arm": ["secret arm", *rng.choice(["Placebo", "Treated"], 199)],
        "dose": rng.uniform(1, 5, 200),
    }
)
y = 2 * X.dose + 3 * (X.arm == "Treated") + rng.normal(0, 0.05, 200)
WARDS, ARMS = ("Oncology", "Psychiatry"), ("Placebo", "Treated")


@pytest.fixture(scope="module")
def fitted():
    return FeatRegressor(max_evaluations=500, random_state=0).fit(X, y)


@pytest.fixture
def model(fitted):
    """Its members use no text, the ward, the arm, and the salary."""
    model, names = fitted.select(0), fitted.formula_.inputs.names
    ward, arm = (next(f"`{name}`" for name in names if name.startswith(column)) for column in ("ward", "arm"))
    variables = {name: Variable(index) for index, name in enumerate(names)}
    texts = ["2*dose", f"2*dose + {ward}", f"2*dose + 3*{arm}", f"2*dose + {ward}*salary/1e6"]
    model.front_ = [
        replace(model.formula_, uncertainty=None, expressions=(parse_typed(text, variables),)) for text in texts
    ]
    return model.set_params(seed_formulas=texts)


def shared(model, folder):
    model.save(folder / "model.json")
    page = report(model, X, y) if model.n_features_in_ == X.shape[1] else report(model)
    exports = [getattr(model, f"to_{kind}")() for kind in ("text", "latex", "numpy", "spreadsheet", "sympy")]
    return "\n".join([(folder / "model.json").read_text(), page, *map(str, exports)])


def test_identifiers_notes_and_rare_categories_are_never_learned(fitted, tmp_path):
    assert "secret" not in repr(fitted.formula_.inputs).lower()
    assert fitted.score(X, y) > 0.99
    text = shared(fitted, tmp_path)
    assert "Secret Person" not in text and "secret " not in text


@pytest.mark.filterwarnings("ignore:The file numbers the front afresh")
@pytest.mark.parametrize(
    ("member", "kept", "shown"), [(0, [0], ()), (2, [0, 2], ARMS), (1, [0, 1, 3], (*WARDS, "987654.0"))]
)
def test_only_the_chosen_formulas_text_and_the_kept_members_figures_are_shared(model, tmp_path, member, kept, shown):
    text = shared(model.select(member), tmp_path)
    assert {each for each in (*WARDS, *ARMS, "987654.0") if each in text} == set(shown)
    loaded = load(tmp_path / "model.json")
    assert loaded.to_text() == model.select(member).to_text()
    for again, place in zip(loaded.front_, kept, strict=True):
        for rows in (X, X.to_numpy()):
            np.testing.assert_array_equal(again.predict(rows), model.front_[place].predict(X))
    assert len(model.front_) == 4


def test_saving_says_when_members_get_other_numbers(model, tmp_path):
    with pytest.warns(UserWarning, match="only members 0, 2,"):
        model.select(2).save(tmp_path / "model.json")


def test_an_older_file_opens_whole_and_is_narrowed_when_passed_on(tmp_path):
    old = load(Path(__file__).with_name("version-1.json"))
    assert len(old.front_) == 6 and "rough" in shared(old, tmp_path)
    text = shared(old.select(1), tmp_path)
    assert "rough" not in text and "plain" not in text
    assert len(json.loads((tmp_path / "model.json").read_text())["front"]) == 4
