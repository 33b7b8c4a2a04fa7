"""Files are written whole or not at all."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tfmodels.errors import InputError

type PathLike = str | os.PathLike[str]


def check_writable(path: PathLike) -> None:
    """Fail now, rather than after the work whose result goes to `path`."""
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is not a file. Give a file name.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {target.parent}. Create it.")
    with reported(path):
        tempfile.TemporaryFile(dir=target.parent).close()


def writable_folder(path: PathLike) -> Path:
    folder = Path(path).expanduser()
    with reported(path):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    return folder


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a draft's path. The draft becomes `path` only if the block succeeds."""
    target = Path(path).expanduser().resolve()
    with reported(path), tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as folder:
        draft = Path(folder, target.name)
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


@contextlib.contextmanager
def reported(path: PathLike) -> Iterator[None]:
    """Turn a failure to write `path` into a message."""
    try:
        yield
    except OSError as error:
        reason = error.strerror or error
        raise InputError(f"Cannot write {path}: {reason}. Choose another place.") from error
