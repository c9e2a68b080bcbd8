"""The ``mgp`` command. Each subcommand's module imports the heavy libraries only when it runs."""

import argparse
import atexit
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from functools import cache

from mgp.cli import advise, compare, compiling, fit, study, using

_COMMANDS = (fit, using, compare, study, advise, compiling)


def _spare_the_collector() -> None:
    """The libraries' objects last for good, and walking them during imports and at exit is a fifth of a short run."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="mgp", description="Find short formulas, and study genetic programming.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in _COMMANDS:
        command.add_to(commands)
    options = parser.parse_args(arguments)
    if arguments is None:  # The process is ours alone.
        _spare_the_collector()
    with warnings.catch_warnings():
        warn_once = cache(lambda message: print(f"mgp: warning: {message}", file=sys.stderr))
        warnings.showwarning = lambda message, *_: warn_once(str(message))
        try:
            options.run(options)
        except BrokenPipeError:  # The reader, such as `head`, has seen enough.
            return 141
        except Exception as error:
            if os.environ.get("MGP_DEBUG"):
                raise
            expected = isinstance(error, ValueError | OSError)
            cause = error if expected else f"{type(error).__name__}: {error} (MGP_DEBUG=1 shows where)"
            print(f"mgp: error: {cause}", file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            print("mgp: interrupted", file=sys.stderr)
            return 130
    return 0
