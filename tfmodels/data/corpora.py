"""The public corpora of the two papers' experiments, as tables."""

import json
import shutil
import tempfile
import urllib.request
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tfmodels.data.cells import SEPARATOR
from tfmodels.data.splits import repeat_key
from tfmodels.data.writing import write_table
from tfmodels.errors import InputError, suggestion
from tfmodels.files import PathLike, replacing, writable_folder
from tfmodels.progress import log

Tables = dict[str, pd.DataFrame]

_CHAPTERS = {
    "mechanics": [
        "linear motion",
        "interactions",
        "Newton's laws",
        "curvilinear motion",
        "gravitation",
        "mechanical energy",
    ],
    "electromagnetism": [
        "electrostatic field",
        "constant current",
        "magnetic field",
        "induction",
        "alternating current",
    ],
}


def _fdu_mtl(folder: Path, out: Path) -> Tables:
    def read(part: str) -> pd.DataFrame:
        rows = []
        for path in sorted(folder.glob(f"*.task.{part}")):
            domain = path.name.partition(".")[0]
            # One line of the published files holds a broken byte.
            text = path.read_bytes().decode("cp1252" if domain == "MR" else "utf-8", "replace")
            for line in text.removesuffix("\n").split("\n"):
                label, review = ("", line) if part == "unlabel" else line.split("\t", 1)
                name = {"": "", "0": "negative", "1": "positive"}[label]
                rows.append((review.strip(), name, domain))
        return pd.DataFrame(rows, columns=["text", "label", "domain"])

    test, unlabelled = read("test"), read("unlabel")
    leaked = unlabelled["text"].map(repeat_key).isin(set(test["text"].map(repeat_key)))
    return {"train": pd.concat([read("train"), unlabelled[~leaked]]), "test": test}


def _multi_physics(folder: Path, out: Path) -> Tables:
    chapters = [(area, chapter) for area, names in _CHAPTERS.items() for chapter in names]
    images, rows = writable_folder(out / "images"), []
    for number, (area, chapter) in enumerate(chapters, start=1):
        for question in json.loads((folder / f"{number}.json").read_bytes())["example"]:
            names = [Path(picture).name for picture in question["picture"]]
            for name in names:
                with replacing(images / f"{number}_{name}") as draft:
                    draft.write_bytes((folder / str(number) / name).read_bytes())
            opening = "".join(question["question"].split())[:40]
            rows.append(
                {
                    "stem": question["question"],
                    "answer": "".join(question["answer"]),
                    "explanation": question["analysis"],
                    "image": SEPARATOR.join(f"images/{number}_{name}" for name in names),
                    "area": area,
                    "chapter": chapter,
                    "fold": zlib.crc32(opening.encode()) % 10,  # related questions share one
                }
            )
    table = pd.DataFrame(rows)
    return {"train": table[table["fold"] != 0], "test": table[table["fold"] == 0]}


@dataclass(frozen=True)
class Corpus:
    repository: str
    commit: str
    landmark: str  # a file that lies in the folder which `convert` reads
    convert: Callable[[Path, Path], Tables]
    terms: str

    @property
    def url(self) -> str:
        return f"https://github.com/{self.repository}/archive/{self.commit}.zip"


CORPORA = {
    "fdu-mtl": Corpus(
        "ccsasuke/man",
        "b57b4c14340db1ca7bffb5d9737b7c2601dc8df2",
        "MR.task.unlabel",
        _fdu_mtl,
        "FDU-MTL is by Liu, Qiu and Huang (2017), and is for research use.",
    ),
    "multi-physics": Corpus(
        "luozhongze/Multi-Physics",
        "30f0959f2a0db3a5c86fc09b6335070d84c8a218",
        "Data/11.json",
        _multi_physics,
        "Multi-Physics is by Luo et al. (2025). It states no licence: do not redistribute it.",
    ),
}


def write_corpus(name: str, out: PathLike, source: PathLike | None = None) -> None:
    """Write `train.csv` and `test.csv` to the folder `out`.

    The corpus is downloaded from its authors, unless `source` is a copy of their repository, as a
    folder or a zip file.
    """
    if name not in CORPORA:
        raise InputError(f"There is no corpus {name!r}. {suggestion(name, CORPORA)}")
    corpus, folder = CORPORA[name], writable_folder(out)
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(source).expanduser() if source else _download(corpus.url, Path(scratch))
        if zipfile.is_zipfile(copy):
            shutil.unpack_archive(copy, scratch, "zip")
            copy = Path(scratch)
        landmark = min(copy.rglob(corpus.landmark), default=None)
        if landmark is None:
            raise InputError(f"{source or corpus.url} is not a copy of {corpus.repository}.")
        for part, table in corpus.convert(landmark.parent, folder).items():
            write_table(table, folder / f"{part}.csv")
            log.info("Wrote %s rows to %s", f"{len(table):,}", folder / f"{part}.csv")
    log.info(corpus.terms)


def _download(url: str, folder: Path) -> Path:
    log.info("Downloading %s", url)
    archive = folder / "corpus.zip"
    try:
        with urllib.request.urlopen(url, timeout=30) as response, archive.open("wb") as file:
            shutil.copyfileobj(response, file)
    except OSError as error:
        raise InputError(
            f"Cannot download {url} ({error}). Fetch it elsewhere and give it with --source."
        ) from error
    return archive
