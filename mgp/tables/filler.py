"""The rows and columns of a file that are not data: blank ones, totals, and the notes under them."""

import numpy as np
import pandas as pd

from mgp.tables.cells import as_text, is_numeric, try_numbers
from mgp.tables.target import warn_of_rows

# Patterns of labels, in lower case
_SURE_TOTAL = r"(grand |sub[- ]?)totals?:?"
_TOTAL = r"(totals?|sum):?"
_PART_TOTAL = r"(.* )?(sub-?)?(totals?|sum)\b.*"  # Such as North Total
_MEAN = r"(.* )?(average|mean|avg)\b.*"
_STATISTIC = r"(average|mean|avg|median|min(imum)?|max(imum)?|count|std?\.? ?dev|sd|std)[.:]?"
_ROUNDING = 0.005  # How far a total may be from the sum of the cells as they are shown, as a share of it


def without_filler(table: pd.DataFrame) -> pd.DataFrame:
    """Drop blank rows, blank columns that have no name, and rows that sum up others."""
    texts = {name: as_text(cells) for name, cells in table.items() if not is_numeric(cells)}
    empty = table.isna().assign(**{name: text == "" for name, text in texts.items()})
    filled = ~empty.all(axis=1).to_numpy()
    table, empty = table[filled], empty[filled]
    if len(table):
        summaries = _summaries(table, [text[filled] for text in texts.values()], (~empty).sum(axis=1).to_numpy())
        warn_of_rows(table.index[summaries], "of totals or notes will be left out")
        table, empty = table[~summaries], empty[~summaries]
    return table.loc[:, ~(empty.all() & table.columns.str.startswith("Unnamed: "))]


def _summaries(table: pd.DataFrame, texts: list[np.ndarray], cells_filled: np.ndarray) -> np.ndarray:
    """Mark the totals, and the statistics and notes that end a table.

    A firm may be called Total and a grade Average, so such a label is not enough: the figures must add up.
    """
    numbers = np.column_stack([_figures(cells) for _, cells in table.items()])
    has_number, labels = ~np.isnan(numbers).all(axis=1), [_Labels(text) for text in texts]
    found, in_footer = np.zeros(len(table), bool), ~has_number & (cells_filled == 1)
    for each in labels:
        found |= each.matching(_SURE_TOTAL)
        in_footer |= each.matching(f"{_TOTAL}|{_STATISTIC}") & each.is_unique
    footer = np.logical_and.accumulate((found | in_footer)[::-1])[::-1]
    for each in labels:
        found |= footer & each.matching(_TOTAL)
    for pattern, is_mean in ((_PART_TOTAL, False), (_MEAN, True)):
        for each in labels:
            if (claims := each.matching(pattern) & has_number & ~found).any():
                others = found | footer | each.matching(_MEAN) & each.is_unique
                found |= claims & (_adds_up(numbers, claims, claims | others, is_mean).mean() > 0.5)
    if has_number.any():
        last = np.flatnonzero(has_number)[-1]
        found[last] |= _is_exact_sum(numbers[last], numbers[:last][~found[:last]])
    return found | (footer & np.logical_or.accumulate(found & (footer | np.roll(footer, -1))))


def _figures(cells: pd.Series) -> np.ndarray:
    """Return the numbers, without trying each cell of a column whose first hundred are all words."""
    is_words = try_numbers(cells.iloc[:100])[1].all()
    return np.full(len(cells), np.nan) if is_words else try_numbers(cells)[0]


class _Labels:
    """A column's text, of which each distinct cell is examined once."""

    def __init__(self, text: np.ndarray) -> None:
        self._codes, distinct = pd.factorize(text)
        self._distinct = pd.Series(distinct, dtype="string").str.lower()
        self.is_unique = np.bincount(self._codes)[self._codes] == 1

    def matching(self, pattern: str) -> np.ndarray:
        return self._distinct.str.fullmatch(pattern).to_numpy(bool)[self._codes]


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


def _is_exact_sum(row: np.ndarray, above: np.ndarray) -> bool:
    """A last row of sums may have no label, or one in another language."""
    given = np.isfinite(row)
    terms = np.nan_to_num(above[:, given], posinf=0, neginf=0)
    telling = ((terms != 0).sum(axis=0) > 3) & (row[given] != 0)
    return bool(telling.sum() > 1 and np.allclose(row[given], terms.sum(axis=0), 1e-9, 0))
