"""A corpus's published files: found, or downloaded into the cache, and verified."""

import hashlib
import os
import shutil
import tempfile
import zipfile
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

import platformdirs

from tfmodels.errors import InputError
from tfmodels.files import writable_folder
from tfmodels.progress import log


@dataclass(frozen=True)
class Published:
    """A commit on GitHub, and the `checksum` of the `files` in it that hold texts and labels."""

    repository: str
    commit: str
    files: str
    checksum: str
    terms: str

    @property
    def url(self) -> str:
        return f"https://github.com/{self.repository}/archive/{self.commit}.zip"


def published_files(name: str, published: Published) -> Path:
    """The folder that holds `published.files`."""
    given = os.environ.get("TFMODELS_DATA")
    copy = Path(given or "", name).expanduser().absolute()
    if not (given and copy.is_dir()):
        copy = platformdirs.user_cache_path("tfmodels") / f"{name}-{published.commit[:12]}"
        if not copy.exists():
            _download(name, published, copy)
    if checksum(copy, published.files) != published.checksum:
        raise InputError(
            f"The files {copy / published.files} are not those of {published.url}: their "
            f"checksum differs. Remove {copy} to download them again."
        )
    return (copy / published.files).parent


def checksum(folder: Path, pattern: str) -> str:
    """The SHA-256 of what `sha256sum` prints for the files."""
    paths = sorted(folder.glob(pattern), key=lambda path: path.name)
    lines = (f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in paths)
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def _download(name: str, published: Published, target: Path) -> None:
    log.info("Downloading %s", published.url)
    with tempfile.TemporaryDirectory(dir=writable_folder(target.parent), prefix=".") as scratch:
        archive = Path(scratch, "archive.zip")
        try:
            with urlopen(published.url, timeout=30) as response, archive.open("wb") as file:
                shutil.copyfileobj(response, file)
            with zipfile.ZipFile(archive) as packed:
                packed.extractall(scratch)
            copy = Path(scratch, f"{published.repository.partition('/')[2]}-{published.commit}")
            if checksum(copy, published.files) != published.checksum:
                raise OSError("the files' checksum is wrong")
            copy.rename(target)
        except (OSError, HTTPException, zipfile.BadZipFile) as error:
            raise InputError(
                f"Cannot download {published.url} ({error}). Fetch it elsewhere, unpack it as "
                f"DIR/{name}, and set TFMODELS_DATA to DIR."
            ) from error
