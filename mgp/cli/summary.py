"""What ``mgp fit`` prints."""

from typing import Any

from mgp.cli.splitting import Part
from mgp.model.formula import Formula
from mgp.model.sharing import shareable
from mgp.tables.cells import listed

_MOST_CONSTANTS = 40


def describe(model: Any, training: Part, test: Part, lists_front: bool, is_saved: bool) -> None:
    formula: Formula = model.formula_
    print(f"{formula.to_text()}\n")
    if formula.uncertainty and 0 < len(formula.uncertainty.errors) <= _MOST_CONSTANTS:
        print(f"{formula.target} = {formula.with_names()}")
        print(formula.constants.rename_axis(None).to_string(float_format="{:.5g}".format, na_rep=""), end="\n\n")
    measure = "R²" if formula.classes is None else "accuracy"
    for label, (X, y, _) in (("Held-out", test), ("Training", training)):
        if len(y):
            print(f"{label} {measure}  {formula.score(X, y):.4f}  ({len(y)} rows)")
    if formula.classes is None:
        print(f"Noise: {formula.noise}")
        if len(lines := training.X.index[model.outliers_]):
            print(f"Set aside as outliers: {lines.name or 'row'}{'s' * (len(lines) > 1)} {listed(lines.tolist())}")
    print(f"{formula.size} nodes" + f", after {model.n_evaluations_:,} evaluations" * bool(model.n_evaluations_))
    if lists_front:
        X, y, _ = test if len(test.y) else training
        # A file holds only some members, and `--member` goes by its numbers.
        members = [model.front_[place] for place in shareable(model.front_, formula)] if is_saved else model.front_
        print("\nMember  Size  Score    Formula")
        for number, each in enumerate(members):
            print(f"{'*' * (each is formula):>2}{number:4}  {each.size:4}  {each.score(X, y):7.4f}  {each}")
