"""Write a table as CSV that a spreadsheet may safely open."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mgp.tables.cells import is_numeric

_FORMULA = r"^[=+\-@\t\r]"
_NEEDS_QUOTES = r'[",\r\n]'
_SIGNED_NUMBER = r"^[+-][\d.]+([eE][+-]?\d+)?$"


def to_csv(table: pd.DataFrame) -> str:
    """Return CSV in which numbers keep every digit, and no text, not even the header's, can run as a formula."""
    header = ",".join(_cells(pd.Series(table.columns)).to_pylist())
    columns = [_cells(column) for _, column in table.items()]
    gap = '""' if len(columns) == 1 else ""  # Readers skip a blank line.
    lines = pc.binary_join_element_wise(*columns, ",", null_handling="replace", null_replacement=gap)
    return "\n".join([header, *lines.to_pylist(), ""])


def _cells(column: pd.Series) -> pa.Array:
    """Spell each cell. pyarrow's own writer would quote all text, and pandas' is ten times slower."""
    cells = pa.array(column if column.dtype.kind in "iuf" else column.astype("string[pyarrow]")).cast(pa.string())
    if is_numeric(column) or not pc.any(pc.match_substring_regex(cells, f"{_FORMULA}|{_NEEDS_QUOTES}")).as_py():
        return cells
    is_formula = pc.and_not(pc.match_substring_regex(cells, _FORMULA), pc.match_substring_regex(cells, _SIGNED_NUMBER))
    cells = pc.if_else(is_formula, pc.binary_join_element_wise("'", cells, ""), cells)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(cells, _NEEDS_QUOTES), quoted, cells)
