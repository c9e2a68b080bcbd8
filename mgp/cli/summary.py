"""What ``mgp fit`` prints, and its page."""

import argparse
import math
import textwrap
from itertools import groupby
from typing import Any

import numpy as np

from mgp.cli.dataset import Dataset
from mgp.files import REPORT, write_atomically
from mgp.model import findings
from mgp.model.display import LINE_WIDTH, Display
from mgp.model.findings import Block
from mgp.model.formula import Formula
from mgp.model.scores import Sample, Trial, counted_rows, is_stated
from mgp.model.sharing import shareable
from mgp.tables.cells import listed

_MOST_CONSTANTS = 12  # Of a searched formula, which would otherwise fill the screen twice
_LONGEST_RIVAL = 200


def describe(model: Any, dataset: Dataset, trial: Trial, options: argparse.Namespace) -> None:
    formula: Formula = model.formula_
    counted = counted_rows(formula, dataset.sample)
    sample = dataset.sample.take(counted)
    # A file holds only some members, and `--member` goes by its numbers.
    places = shareable(model.front_, formula) if options.out else range(len(model.front_))
    members = dict(enumerate(model.front_[place] for place in places))
    closing: list[Block] = [findings.size_sentence(formula, model.n_evaluations_)] if model.n_evaluations_ else []
    if options.front:
        closing.append(findings.front_table(members, formula, dataset.test, "Held-out"))
    sections = [
        findings.formula_blocks(formula, bool(options.class_weight)),
        findings.constant_blocks(formula, math.inf if is_stated(formula) else _MOST_CONSTANTS),
        [*findings.noise_blocks(formula, sample, is_fitted=True), *_set_aside(model, dataset.sample, counted)],
        findings.score_blocks(trial),
        findings.rival_blocks(members, model.rivals_, _LONGEST_RIVAL),
        closing,
    ]
    print("\n\n".join(paragraph for section in sections for paragraph in _paragraphs(section)))


def _set_aside(model: Any, sample: Sample, counted: np.ndarray) -> list[Block]:
    """Name the outliers' lines. They are for whoever has the table, and go into no file."""
    lines = sample.X.index[np.intersect1d(getattr(model, "outliers_", []), counted).astype(int)]
    place = f"{lines.name or 'row'}{'s' * (len(lines) > 1)}"
    return [f"Set aside as outliers: {place} {listed(lines.tolist())}."] if len(lines) else []


def _paragraphs(blocks: list[Block]) -> list[str]:
    """Sentences that follow one another make one paragraph."""
    paragraphs = []
    for is_prose, run in groupby(blocks, lambda block: isinstance(block, str)):
        texts = list(map(_text, run))
        paragraphs += ["\n".join(texts)] if is_prose else texts
    return paragraphs


def _text(block: Block) -> str:
    if isinstance(block, str):
        return textwrap.fill(block, LINE_WIDTH, break_long_words=False, break_on_hyphens=False)
    return block.text() if isinstance(block, Display) else str(block)


def write_report(model: Any, sample: Sample, trial: Trial, options: argparse.Namespace) -> None:
    from mgp.model.report import report  # Matplotlib takes a while.

    X, y, weights, sigma = sample
    page = report(model, X, y, options.table.name, sample_weight=weights, sigma=sigma, trial=trial)
    write_atomically(options.report, page.encode(), REPORT)
