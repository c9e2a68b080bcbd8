"""The ``mgp`` command. Each subcommand's module imports the heavy libraries only when it runs."""

import argparse
import sys
import warnings
from collections.abc import Sequence

from mgp.cli import compiling, fit, study

_COMMANDS = (fit, study, compiling)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="mgp", description="Find short formulas, and study genetic programming.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in _COMMANDS:
        command.add_to(commands)
    options = parser.parse_args(arguments)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: print(f"mgp: warning: {message}", file=sys.stderr)
        try:
            options.run(options)
        except (ValueError, OSError) as error:
            print(f"mgp: error: {error}", file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            return 130
    return 0
