"""A search in a file, so that a killed fit can resume. It is scratch for one release, and no way to keep a model."""

import io
import pickle
from pathlib import Path
from typing import Any, NamedTuple

from mgp.files import write_atomically
from mgp.search.execution import Progress

_HEADER = b"mgp checkpoint 3\n"
# Unpickling can call whatever it names, so it may name only these.
_ALLOWED = {
    "mgp.program.individual": {"Fit", "FlatIndividual", "Individual", "Limits", "Losses"},
    "mgp.program.primitives": {"Boolean", "Real"},
    "mgp.program.tree": {"Function", "Leaf", "Tree", "_shared_symbol", "_tuned_tree"},
    "mgp.search.breeder": {"Task"},
    "mgp.search.checkpoint": {"Checkpoint"},
    "mgp.search.execution": {"Progress"},
    "mgp.search.islands": {"Islands"},
    "mgp.search.laws.nodes": {"Factor", "Term"},
    "mgp.search.laws.themes": {"Theme"},
    "mgp.search.loop": {"Search"},
    "mgp.search.method": {"Stage"},
    "mgp.search.terms.term": {"Factor", "Term"},
    "numpy": {"dtype", "ndarray"},
    "numpy._core.multiarray": {"_reconstruct", "scalar"},
    "random": {"Random"},
}


class Checkpoint(NamedTuple):
    progress: Progress
    digest: str  # Of the rows and the settings that shape the search


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name not in _ALLOWED.get(module, ()):
            raise pickle.UnpicklingError(f"{module}.{name} has no place in it")
        return super().find_class(module, name)


def write(checkpoint: Checkpoint, path: Path) -> None:
    write_atomically(path, _HEADER + pickle.dumps(checkpoint, protocol=4))


def read(path: Path) -> Checkpoint:
    stream = io.BytesIO(path.read_bytes())
    if stream.read(len(_HEADER)) != _HEADER:
        raise ValueError(f"{path} is not a checkpoint of this mgp, so it is left as it is")
    try:
        return Checkpoint(*_Unpickler(stream).load())
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise ValueError(f"The checkpoint {path} is damaged: {error}") from None
