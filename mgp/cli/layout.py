"""The options that say how a table's file is laid out, for every command that reads one."""

import argparse
from typing import Any

_SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " "}


def add_layout_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("layout of the table (by default, worked out from the file)")
    group.add_argument(
        "--separator",
        type=lambda text: _SEPARATOR_NAMES.get(text, text),
        metavar="CHARACTER",
        help="between cells, such as ';', or tab, or space for any run of spaces and tabs",
    )
    group.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, '.' or ','")
    group.add_argument(
        "--header", type=_header, metavar="LINE", help="the line with the names, from 1; or none, to use x0, x1, ..."
    )


def layout_of(options: argparse.Namespace) -> dict[str, Any]:
    """Return those that were given, as arguments of `read_table`."""
    return {name: value for name in ("separator", "decimal", "header") if (value := getattr(options, name)) is not None}


def _header(text: str) -> int:
    if text.lower() == "none":
        return False
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a line's number, from 1, or none, not {text!r}")
    return int(text)
