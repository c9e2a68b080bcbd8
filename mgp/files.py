"""Write a file whole or not at all, and only in place of one of its own kind."""

import io
import os
import re
import sys
import zlib
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

_OPENING_BYTES = 1 << 20


class Kind(NamedTuple):
    """A kind of output, known by how it starts."""

    name: str
    opening: bytes  # A regular expression

    def matches(self, content: bytes) -> bool:
        return re.match(self.opening, content[:_OPENING_BYTES], re.DOTALL) is not None


MODEL = Kind("an mgp model", rb'\s*\{\s*"format":\s*"mgp-model"')
REPORT = Kind("an mgp report", rb"<!doctype html>.{,400}default-src 'none'; img-src data:")
PREDICTIONS = Kind("a table of predictions", rb'([^\n]*,)?"?predicted [^\n]*\n')
STUDY_RUNS = Kind("a table of a study's runs", rb"system,problem,run,")
COMPARISON = Kind("a table of a comparison", rb"method,table,split,|method,rank,|measure,method,other,")
PLOT = Kind("a plot", rb"(\x89PNG|<\?xml|%PDF).*Matplotlib")
ADVISOR = Kind("an mgp advisor", rb"PK\x03\x04.*evidence\.npy")
_KINDS = (MODEL, REPORT, STUDY_RUNS, COMPARISON, PREDICTIONS, PLOT, ADVISOR)


def check_writable(path: Path, *inputs: Path | None, kind: Kind | None = None) -> None:
    """Refuse, before any long work, an output that cannot be written or whose writing would lose something."""
    if path.is_dir() or not path.resolve().parent.is_dir():
        raise OSError(f"{path} cannot be written: it is a folder, or its folder does not exist")
    if any(each and _is_same_file(path, each) for each in inputs):
        raise ValueError(f"{path} is another file of this command, so it will not be overwritten")
    if is_stream(path):
        return
    if not os.access(path.resolve().parent, os.W_OK):
        raise OSError(f"{path} cannot be written: its folder is read-only")
    if not path.exists():
        return
    # Renaming over a file takes no leave to write it, and `access` allows root everything.
    if not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise PermissionError(f"{path} is write-protected, so it will not be overwritten")
    _check_kind(path, kind)


def _check_kind(path: Path, kind: Kind | None) -> None:
    with path.open("rb") as stream:
        if kind and (opening := stream.read(_OPENING_BYTES)) and not kind.matches(opening):
            raise FileExistsError(
                f"{path} is not {kind.name}, so it will not be overwritten. Choose another name, or delete it first."
            )


def write_atomically(path: str | os.PathLike[str], content: bytes, kind: Kind | None = None) -> None:
    """Replace the file only once its new content is safely on disk. By default, the content shows its kind."""
    check_writable(target := Path(path))
    kind = kind or next((each for each in _KINDS if each.matches(content)), None)
    try:
        if is_stream(target):
            _send(target, content)
        else:
            _replace(target.resolve(), content, kind)
    except BrokenPipeError, FileExistsError:
        raise
    except OSError as error:
        raise OSError(f"{path} cannot be written: {error.strerror or error}") from error


def write_figure(path: Path, figure: Any) -> None:
    """Write a Matplotlib figure, in the format that the suffix names."""
    figure.savefig(picture := io.BytesIO(), format=path.suffix[1:] or "png")
    write_atomically(path, picture.getvalue(), PLOT)


def is_stream(path: Path) -> bool:
    """Say whether this is a device, a pipe, or a file that the shell has opened for us, as in `/dev/stdout >> log`."""
    return path.exists() and (not path.is_file() or _descriptor(path) is not None)


def _descriptor(path: Path) -> int | None:
    if path.name.isdigit() and path.parent.resolve() == Path("/dev/fd").resolve():
        return int(path.name)
    for descriptor in (1, 2):
        try:
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
        except OSError:  # It is closed.
            continue
    return None


def _send(path: Path, content: bytes) -> None:
    """Write to the open descriptor, if there is one: opening its file again would empty it."""
    descriptor = _descriptor(path)
    sys.stdout.flush()
    with open(path if descriptor is None else descriptor, "wb", closefd=descriptor is None) as stream:
        stream.write(content)


def _replace(target: Path, content: bytes, kind: Kind | None) -> None:
    # A file's draft always has the same name, so that the next save clears away one that a kill left.
    draft = target.with_name(f".mgp-{zlib.crc32(os.fsencode(target.name)):08x}.tmp")
    draft.unlink(missing_ok=True)
    try:
        if not _write_unnamed(draft, content):
            with draft.open("xb") as stream:
                _write_to_disk(stream, content)
        if target.exists():
            _check_kind(target, kind)  # Last, so that it judges the file that would be lost
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _write_unnamed(draft: Path, content: bytes) -> bool:
    """Give the draft its name only when it is whole, so that a kill leaves nothing. Say if the system allows that."""
    if not hasattr(os, "O_TMPFILE"):
        return False
    try:
        with open(os.open(draft.parent, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb") as stream:
            _write_to_disk(stream, content)
            # Given any `src_dir_fd`, Python links the file itself, and not the symbolic link in /proc.
            os.link(f"/proc/self/fd/{stream.fileno()}", draft, src_dir_fd=stream.fileno())
    except OSError:
        return False
    return True


def _write_to_disk(stream: BinaryIO, content: bytes) -> None:
    stream.write(content)
    stream.flush()
    os.fsync(stream.fileno())


def _is_same_file(first: Path, second: Path) -> bool:
    """A study's file or a checkpoint may not exist yet."""
    return first.samefile(second) if first.exists() and second.exists() else first.resolve() == second.resolve()
