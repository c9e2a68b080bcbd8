"""A small table for a reader, and its layout in a fixed-width font."""

import re
import textwrap
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

_WIDEST_CELL = 56
_NUMBER = re.compile(r"(< )?[-+]?(\d[\d.,]*(e[-+]\d+)?%?|inf|nan)( (±|to) \S+)?|")


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    @property
    def is_numeric(self) -> list[bool]:
        """Mark the columns that are set flush right. The first one names the rows."""
        columns = range(len(self.header))
        return [each > 0 and all(_NUMBER.fullmatch(row[each]) for row in self.rows) for each in columns]

    def without_empty_columns(self) -> Table:
        kept = [each for each in range(len(self.header)) if any(row[each] for row in self.rows)]
        return Table([self.header[each] for each in kept], [[row[each] for each in kept] for row in self.rows])

    def __str__(self) -> str:
        lines = [line for row in (self.header, *self.rows) for line in zip_longest(*map(_wrapped, row), fillvalue="")]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        pads = [str.rjust if each else str.ljust for each in self.is_numeric]
        return "\n".join(
            "  ".join(pad(cell, width) for cell, pad, width in zip(line, pads, widths, strict=True)).rstrip()
            for line in lines
        )


def _wrapped(cell: str) -> list[str]:
    return textwrap.wrap(cell, _WIDEST_CELL, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
