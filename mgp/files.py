"""Write a file whole or not at all."""

import io
import os
import uuid
from pathlib import Path
from typing import Any


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Replace the file only once its new content is safely on disk."""
    check_writable(target := Path(path))
    if _is_stream(target):
        target.write_bytes(content)
        return
    target = target.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_figure(path: Path, figure: Any) -> None:
    """Write a Matplotlib figure, in the format that the suffix names."""
    figure.savefig(picture := io.BytesIO(), format=path.suffix[1:] or "png")
    write_atomically(path, picture.getvalue())


def check_writable(path: Path, *inputs: Path | None) -> None:
    """Refuse, before any long work, an output that cannot be written or that is one of the inputs."""
    if path.is_dir() or not path.resolve().parent.is_dir():
        raise OSError(f"{path} cannot be written: it is a folder, or its folder does not exist")
    if not _is_stream(path) and not os.access(path.resolve().parent, os.W_OK):
        raise OSError(f"{path} cannot be written: its folder is read-only")
    if any(each and _is_same_file(path, each) for each in inputs):
        raise ValueError(f"{path} is an input of this command, so it will not be overwritten")


def _is_stream(path: Path) -> bool:
    """A device or pipe, such as /dev/stdout, must not be replaced."""
    return path.exists() and not path.is_file()


def _is_same_file(first: Path, second: Path) -> bool:
    """A study's file may not exist yet."""
    return first.samefile(second) if first.exists() and second.exists() else first.resolve() == second.resolve()
