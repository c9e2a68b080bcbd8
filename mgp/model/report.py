"""One self-contained HTML page about a model."""

import base64
import io
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby

from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from mgp.model import findings, plots, scores
from mgp.model.display import Display, bracketed
from mgp.model.findings import Block
from mgp.model.formula import Formula
from mgp.model.notation import MATHML, mathml_text
from mgp.model.response import has_curve
from mgp.model.scores import Sample, Trial
from mgp.model.sharing import shareable
from mgp.model.text_table import Table

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; color: #1a202c; max-width: 71rem; margin: 2rem auto; padding: 0 1rem;
        overflow-wrap: break-word }}
h1 {{ font-size: 1.7rem; line-height: 1.2 }}
h2 {{ font-size: 1.25rem; margin: 2.2rem 0 .6rem; border-bottom: 1px solid #cbd5e0 }}
p {{ margin: .5rem 0; max-width: 48rem }}
math {{ math-style: normal }}
.equation {{ display: flex; flex-wrap: wrap; align-items: baseline; gap: .6rem .2rem; overflow-x: auto;
             font-size: 1.15rem; background: #f4f7fa; padding: 1rem; border-radius: .4rem; margin-bottom: .5rem }}
.terms {{ display: flex; flex-direction: column; align-items: start; gap: .6rem }}
.equation math {{ flex: none }}
.row {{ display: flex; flex-wrap: wrap; align-items: start; gap: 0 2.5rem }}
.table {{ max-width: 100%; overflow-x: auto; margin: .6rem 0 }}
table {{ border-collapse: collapse; font-size: .95rem; font-variant-numeric: tabular-nums }}
td, th {{ padding: .25rem .6rem; border-bottom: 1px solid #e2e8f0; text-align: left; vertical-align: top }}
th {{ vertical-align: bottom }}
td {{ max-width: 26rem }}
.number {{ text-align: right }}
td.number {{ white-space: nowrap }}
td.code, pre {{ font: 13px/1.7 ui-monospace, monospace; overflow-wrap: anywhere; white-space: pre-wrap }}
td.code {{ min-width: 9rem; max-width: none }}
pre {{ background: #f4f7fa; padding: 1rem }}
img {{ max-width: 100%; margin-top: .8rem; vertical-align: top }}
summary {{ cursor: pointer; padding: .2rem 0 }}
@media (max-width: 40rem) {{
  .equation {{ font-size: .95rem; padding: .7rem }}
  table {{ font-size: .85rem }}
  td, th {{ padding: .25rem .35rem }}
  picture img {{ width: 100% }}
}}
@media print {{ .table, .equation, img {{ break-inside: avoid }} }}
</style>
<h1>{title}</h1>
{body}
</html>
"""
_MOST_OPEN_CONSTANTS = 12


@dataclass
class _Shared:
    formula_: Formula
    front_: list[Formula]
    rivals_: list[Formula]
    history_: list[tuple[int, float]]
    n_evaluations_: int


def report(
    model: plots.Fitted,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    source: str = "the table given",
    *,
    sample_weight: ArrayLike | None = None,
    sigma: ArrayLike | None = None,
    trial: Trial | None = None,
) -> str:
    """Return the page. With rows it also has scores on them, and more plots.

    A `trial` takes the place of those scores, and says that the rows are the ones that the model was fitted to.
    """
    members = shareable(model.front_, model.formula_)
    formula = members[model.front_.index(model.formula_)]
    rivals = [each for place, each in members.items() if model.front_[place] in model.rivals_]
    shared = _Shared(formula, list(members.values()), rivals, model.history_, model.n_evaluations_)
    sample, is_fitted = None, trial is not None
    if X is not None and y is not None:
        sample = Sample.of(X, y, sample_weight, sigma)
        sample = sample.take(scores.counted_rows(formula, sample))
        is_fitted = is_fitted or (len(sample.y) > 0 and scores.was_fitted_to(formula, sample))
        trial = trial or _trial(formula, sample, source, is_fitted)
    opening = _blocks(findings.formula_blocks(formula, getattr(model, "class_weight", None) is not None, bracketed))
    if sample and has_curve(formula):
        opening += _image(plots.curve(shared, sample.X, sample.y, sample.sigma))
    sections = {
        "How well it predicts": _scores(trial) if trial else "",
        "Constants": _constants(formula),
        "What it leaves unexplained": _blocks(findings.noise_blocks(formula, sample, is_fitted))
        + (_errors(shared, sample, source) if sample and formula.classes is None else ""),
        "What moves it": _effects(shared, sample) if sample and formula.definitions and not has_curve(formula) else "",
        "Rivals": _blocks(findings.rival_blocks(members, rivals)),
        "How it was found": _search(shared, members, None if is_fitted else sample),
        "Exports": _exports(formula),
    }
    body = [opening, *(f"<h2>{title}</h2>\n{content}" for title, content in sections.items() if content)]
    return _PAGE.format(title=escape(f"A formula for {formula.target}"), body="\n".join(body))


def _trial(formula: Formula, sample: Sample, source: str, is_fitted: bool) -> Trial:
    basis = f"Scored on {len(sample.y):,} rows of {source}"
    if is_fitted:
        return scores.run_trial(formula, sample, sample, "Training", f"{basis}. {findings.FLATTERS}")
    basis += ". That is an honest score only if the model was not fitted to them."
    basis += " The linear model is cross-validated on them." * (formula.classes is None)
    return scores.run_trial(formula, None, sample, "", basis)


def _constants(formula: Formula) -> str:
    content = _blocks(blocks := findings.constant_blocks(formula))
    count = sum(len(each.rows) for each in blocks if isinstance(each, Table))
    is_long = count > _MOST_OPEN_CONSTANTS and not scores.is_stated(formula)
    return _folded(f"The {count} constants, with their errors", content) if is_long else content


def _scores(trial: Trial) -> str:
    return _blocks(findings.score_blocks(trial)) + ("" if trial.classes is None else _image(plots.calibration(trial)))


def _errors(model: _Shared, sample: Sample, source: str) -> str:
    figures = plots.predicted(model, sample.X, sample.y), plots.residuals(model, sample.X, sample.y)
    return _blocks([f"On {len(sample.y):,} rows of {source}:"]) + "".join(map(_image, figures))


def _effects(model: _Shared, sample: Sample) -> str:
    formula = model.formula_
    picture = _image(plots.effects(model, sample.X))
    if len({each.column for each in formula.definitions.values()}) > 2:  # Four panels across are too many for a phone.
        narrow = _source(plots.effects(model, sample.X, across=2))
        picture = f'<picture><source media="(max-width: 40rem)" srcset="{narrow}">{picture}</picture>'
    return picture


def _search(model: _Shared, members: dict[int, Formula], sample: Sample | None) -> str:
    formula = model.formula_
    if not model.n_evaluations_:
        return ""
    sentences: list[Block] = [findings.size_sentence(formula, model.n_evaluations_)]
    if left_out := formula.inputs.left_out:
        sentences.append(f"Columns left out: {', '.join(f'{name!r} ({why})' for name, why in left_out.items())}.")
    figures = [plots.front(model, *sample[:2] if sample else ()), *([plots.progress(model)] if model.history_ else [])]
    front = _table(findings.front_table(members, formula, sample)) + "".join(map(_image, figures))
    return _blocks(sentences) + _folded("Smaller and larger formulas", front)


def _exports(formula: Formula) -> str:
    texts = {"Text": formula.to_text(), "LaTeX": formula.to_latex(), "NumPy": formula.to_numpy()}
    return "\n".join(_folded(name, f"<pre>{escape(text)}</pre>") for name, text in texts.items())


def _folded(summary: str, content: str) -> str:
    return f"<details><summary>{escape(summary)}</summary>{content}</details>"


def _blocks(blocks: Iterable[Block]) -> str:
    """Lay the blocks out, with tables that follow one another side by side."""
    parts = []
    for kind, run in groupby(blocks, type):
        content = "\n".join(map(_block, run))
        parts.append(f'<div class="row">{content}</div>' if kind is Table else content)
    return "\n".join(parts)


def _block(block: Block) -> str:
    if isinstance(block, Display):
        return "\n".join(_equation(*each) for each in block.equations(MATHML, mathml_text))
    return _table(block) if isinstance(block, Table) else f"<p>{escape(block)}</p>"


def _equation(left: str, terms: list[str], is_long: bool) -> str:
    # The empty identifiers make a leading or trailing sign an infix one, with its proper spacing.
    head, *pieces = (f"<math><mi></mi>{each}<mi></mi></math>" for each in (f"{mathml_text(left)}<mo>=</mo>", *terms))
    right = f'<div class="terms">{"".join(pieces)}</div>' if is_long else "".join(pieces)
    return f'<div class="equation">{head}{right}</div>'


def _table(table: Table) -> str:
    styles = [
        ' class="number"' if is_numeric else ' class="code"' * (name == "Formula")
        for name, is_numeric in zip(table.header, table.is_numeric, strict=True)
    ]
    lines = [_row("th", table.header, styles), *(_row("td", row, styles) for row in table.rows)]
    return '<div class="table"><table>\n' + "\n".join(lines) + "\n</table></div>"


def _row(tag: str, cells: Sequence[str], styles: list[str]) -> str:
    written = (f"<{tag}{style}>{escape(cell)}</{tag}>" for cell, style in zip(cells, styles, strict=True))
    return f"<tr>{''.join(written)}</tr>"


def _image(figure: Figure) -> str:
    title = escape(figure.get_suptitle() or figure.axes[0].get_title())
    return f'<img alt="{title}" width="{round(100 * figure.get_figwidth())}" src="{_source(figure)}">'


def _source(figure: Figure) -> str:
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # A letter that the font lacks shows as a box.
        figure.savefig(picture, format="png", dpi=160)
    return f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
