"""The user's own systems, problems and regressors, named as ``module:name``."""

import pkgutil
import sys
from pathlib import Path
from typing import Any


def imported(name: str, noun: str) -> Any:
    """Return what `name` imports, or what that makes if it is a class or function. `noun` is for the errors."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # Where the user's own module is likely to be
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"The {noun} {name!r} cannot be imported: {error}") from None
    try:
        return found() if callable(found) else found
    except TypeError as error:
        raise ValueError(
            f"The {noun} {name!r} cannot be made without arguments ({error}). Name a function that builds it"
        ) from None
