"""One self-contained HTML page about a model."""

import base64
import io
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from mgp.model import exports, plots
from mgp.model.formula import Formula
from mgp.model.notation import MATHML, Writer, mathml_text
from mgp.model.sharing import shareable

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; color: #1a202c; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }}
.formula {{ display: flex; flex-wrap: wrap; align-items: baseline; gap: .7rem .2rem; overflow-x: auto;
            font-size: 1.2rem; background: #f7fafc; padding: 1rem; border-radius: .5rem; margin-bottom: .5rem }}
math {{ math-style: normal }}
p {{ margin: .3rem 0 }}
img {{ max-width: 100% }}
table {{ border-collapse: collapse }}
td, th {{ padding: .25rem .8rem; border-bottom: 1px solid #e2e8f0; text-align: left; vertical-align: top }}
td:last-child, pre {{ font: 13px/1.6 ui-monospace, monospace; overflow-wrap: anywhere; white-space: pre-wrap }}
pre {{ background: #f7fafc; padding: 1rem }}
</style>
<h1>{title}</h1>
{body}
</html>
"""


@dataclass
class _Shared:
    formula_: Formula
    front_: list[Formula]
    history_: list[tuple[int, float]]
    n_evaluations_: int


def report(
    model: plots.Fitted, X: ArrayLike | None = None, y: ArrayLike | None = None, source: str = "the rows given"
) -> str:
    """Return the page. With rows it also has scores on them, shares and more plots."""
    front = shareable(model.front_, model.formula_)
    formula = front[model.front_.index(model.formula_)]
    model = _Shared(formula, list(front.values()), model.history_, model.n_evaluations_)
    measure, loss = ("R²", "MSE") if formula.classes is None else ("Accuracy", "log loss")
    parts = [*_typeset(formula), *map(_paragraph, exports.notes(formula))]
    parts.append(_paragraph(f"{formula.size} nodes, found in {model.n_evaluations_:,} evaluations."))
    parts += [_paragraph(f"The column {name!r} was left out: {why}.") for name, why in formula.inputs.left_out.items()]
    figures, scores = [plots.front(model, X, y), plots.progress(model)], [""] * len(model.front_)
    if X is not None and y is not None:
        scores = [f"{each.score(X, y):.4f}" for each in model.front_]
        caveat = "It is an honest score only if the model was not fitted to those rows."
        parts.append(_paragraph(f"{measure} on {source}: {formula.score(X, y):.4f}. {caveat}"))
        shares = formula.shares(X).sort_values(ascending=False)
        parts += [
            "<h2>Features</h2>",
            _table(["Share", "Feature"], [(f"{share:.1%}", name) for name, share in shares.items()]),
        ]
        residuals = [plots.residuals(model, X, y)] if formula.classes is None else []
        figures = [plots.predicted(model, X, y), *residuals, plots.effects(model, X), *figures]
    members = [
        (f"{place}{' ✓' * (each is formula)}", each.size, f"{each.training_error:.4g}", score, each)
        for (place, each), score in zip(front.items(), scores, strict=True)
    ]
    parts += ["<h2>Plots</h2>", *map(_image, figures), "<h2>The front</h2>"]
    parts.append(_table(["Member", "Size", f"Training {loss}", measure * any(scores), "Formula"], members))
    parts.append("<h2>Exports</h2>")
    for name, text in (("Text", formula.to_text()), ("LaTeX", formula.to_latex()), ("NumPy", formula.to_numpy())):
        parts.append(f"<details><summary>{name}</summary><pre>{escape(text)}</pre></details>")
    return _PAGE.format(title=escape(f"A formula for {formula.target}"), body="\n".join(parts))


def _typeset(formula: Formula) -> list[str]:
    write = Writer(
        MATHML,
        {index: mathml_text(exports.bracketed(each.name)) for index, each in formula.definitions.items()},
        formula.digits,
    )
    lines = [[f"{mathml_text(label)}<mo>=</mo>", *write.summands(each)] for label, each in formula.labelled]
    # The empty rows make a leading or trailing sign an infix one, with its proper spacing.
    return [
        '<div class="formula">' + "".join(f"<math><mi></mi>{piece}<mi></mi></math>" for piece in line) + "</div>"
        for line in lines
    ]


def _paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [_row("th", header), *(_row("td", row) for row in rows)]
    return "<table>\n" + "\n".join(lines) + "\n</table>"


def _row(tag: str, cells: Sequence[object]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"


def _image(figure: Figure) -> str:
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # A letter that the font lacks shows as a box.
        figure.savefig(picture, format="png", dpi=160)
    title = escape(figure.get_suptitle() or figure.axes[0].get_title())
    source = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
    return f'<img alt="{title}" width="{round(100 * figure.get_figwidth())}" src="{source}">'
