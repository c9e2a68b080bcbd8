"""The rows and columns of a file that are not data: blank ones, totals, and the notes under them."""

from collections.abc import Hashable, Iterable
from itertools import product

import numpy as np
import pandas as pd

from mgp.tables.cells import is_numeric, stripped, try_numbers
from mgp.tables.target import warn_of_rows

# Patterns of labels, in lower case
_SURE_TOTAL = r"(grand |sub[- ]?)totals?:?"
_TOTAL = r"(totals?|sum):?"
_PART_TOTAL = r"(.* )?(sub-?)?(totals?|sum)\b.*"  # Such as North Total
_MEAN = r"(.* )?(average|mean|avg)\b.*"
_STATISTIC = r"(average|mean|avg|median|min(imum)?|max(imum)?|count|std?\.? ?dev|sd|std)[.:]?"
_LABEL = "total|sum|average|mean|avg|median|min|max|count|st?d|dev"  # Each of the above has one of these in it.
_ROUNDING = 0.005  # How far a total may be from the sum of the cells as they are shown, as a share of it


def without_filler(table: pd.DataFrame) -> pd.DataFrame:
    """Drop blank rows, blank columns that have no name, and rows that sum up others."""
    texts = {name: stripped(cells) for name, cells in table.items() if not is_numeric(cells)}
    filled = table.notna().assign(**{name: text.ne("").to_numpy(bool) for name, text in texts.items()})
    cells_filled = filled.to_numpy(bool).sum(axis=1)
    if (kept := cells_filled > 0).any():
        summaries = _summaries(table[kept], {name: text[kept] for name, text in texts.items()}, cells_filled[kept])
        warn_of_rows(table.index[kept][summaries], "of totals or notes will be left out")
        kept[kept] = ~summaries
    return table.loc[:, filled[kept].any() | ~table.columns.str.startswith("Unnamed: ")][kept]


def _summaries(table: pd.DataFrame, texts: dict[Hashable, pd.Series], cells_filled: np.ndarray) -> np.ndarray:
    """Mark the totals, and the statistics and notes that end a table.

    A firm may be called Total and a grade Average, so such a label is not enough: the figures must add up.
    """

    def rows(columns: list[pd.Series], pattern: str, is_unique: bool = False) -> np.ndarray:
        marked = np.zeros(len(table), bool)
        for cells in columns:
            matches = cells.drop_duplicates(keep=False) if is_unique else cells
            marked[matches.index[matches.str.lower().str.fullmatch(f"({pattern})")]] = True
        return marked

    figures = {name: _figures(cells) for name, cells in table.items()}
    labels = [each for name, text in texts.items() if len(each := _labels(text, figures[name]))]
    has_number = ~np.all([np.isnan(each) for each in figures.values()], axis=0)
    found, is_note = rows(labels, _SURE_TOTAL), ~has_number & (cells_filled == 1)
    footer = np.logical_and.accumulate((found | is_note | rows(labels, f"{_TOTAL}|{_STATISTIC}", True))[::-1])[::-1]
    found |= footer & rows(labels, _TOTAL)
    for pattern, each in product((_PART_TOTAL, _MEAN), labels):
        if (claims := rows([each], pattern) & has_number & ~found).any():
            not_data = claims | found | footer | rows([each], _MEAN, True)
            numbers = np.column_stack(list(figures.values()))
            found |= claims & (_adds_up(numbers, claims, not_data, pattern == _MEAN).mean() > 0.5)
    if has_number.any():
        last = np.flatnonzero(has_number)[-1]
        found[last] |= _is_exact_sum(figures.values(), last, ~found[:last])
    return found | (footer & np.logical_or.accumulate(found & (footer | np.roll(footer, -1))))


def _labels(text: pd.Series, numbers: np.ndarray) -> pd.Series:
    """Return the few cells that could label a summary, indexed by position."""
    words = text.reset_index(drop=True)[np.isnan(numbers)]
    distinct = pd.Series(words.unique())
    return words[words.isin(distinct[distinct.str.contains(_LABEL, case=False)])]


def _figures(cells: pd.Series) -> np.ndarray:
    """Return the numbers, without trying each cell of a column whose first hundred are all words."""
    is_words = try_numbers(cells.iloc[:100])[1].all()
    return np.broadcast_to(np.nan, len(cells)) if is_words else try_numbers(cells)[0]


def _adds_up(numbers: np.ndarray, claims: np.ndarray, not_data: np.ndarray, is_mean: bool) -> np.ndarray:
    """Say of each claim whether it sums up the run of data above it, the run below it, or all of the data.

    A row of totals gives a rate or a year as a mean, so most of its figures must be sums or means, and one a sum.
    """
    data = pd.DataFrame(np.where(np.isfinite(numbers) & ~not_data[:, None], numbers, np.nan))
    run, figures, spread = np.cumsum(not_data), numbers[claims], data.std().fillna(0).to_numpy()
    judged = np.isfinite(figures) & ~np.isin(figures, (0, 1))  # These two agree by chance.
    sums, counts = (data.groupby(run).agg(how).reindex(range(run[-1] + 1)).to_numpy() for how in ("sum", "count"))
    above, below = run[claims] - 1, run[claims]
    spans = [(sums[above], counts[above]), (sums[below], counts[below]), (np.nansum(sums, 0), np.nansum(counts, 0))]
    agrees, slack = np.zeros(len(figures), bool), _ROUNDING * abs(figures)
    for total, count in spans:
        are_sums = judged & (abs(figures - total) <= slack)
        # Where a column hardly varies, every cell is near its mean.
        are_means = judged & (abs(figures - total / np.maximum(count, 1)) <= np.minimum(slack, spread / 20 + 1e-9))
        if is_mean:
            agrees |= (are_means & (count > 1) & (spread > 0)).any(axis=1) & (are_means == judged).all(axis=1)
        else:
            agrees |= are_sums.any(axis=1) & (2 * (are_sums | are_means).sum(axis=1) > judged.sum(axis=1))
    return agrees


def _is_exact_sum(columns: Iterable[np.ndarray], last: int, is_data: np.ndarray) -> bool:
    """A last row of sums may have no label, or one in another language."""
    telling = 0
    for column in (each for each in columns if np.isfinite(each[last])):
        terms = column[:last][is_data & np.isfinite(column[:last])]
        if not np.isclose(column[last], terms.sum(), 1e-9, 0):
            return False
        telling += bool(column[last] and np.count_nonzero(terms) > 3)
    return telling > 1
