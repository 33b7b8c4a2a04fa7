"""The public corpora of the two papers' experiments, as tables."""

import json
import zlib
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from tfmodels.data.cells import SEPARATOR
from tfmodels.data.download import Published, published_files
from tfmodels.data.pictures import picture_paths
from tfmodels.data.splits import repeat_key
from tfmodels.data.writing import write_table
from tfmodels.errors import InputError, suggestion
from tfmodels.files import PathLike, replacing, writable_folder
from tfmodels.progress import log

SPLITS = ("train", "test")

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


def _fdu_mtl(folder: Path) -> pd.DataFrame:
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
    train = pd.concat([read("train"), unlabelled[~leaked]])
    return pd.concat([train.assign(split="train"), test.assign(split="test")])


def _multi_physics(folder: Path) -> pd.DataFrame:
    chapters = [(area, chapter) for area, names in _CHAPTERS.items() for chapter in names]
    rows = []
    for number, (area, chapter) in enumerate(chapters, start=1):
        for question in json.loads((folder / f"{number}.json").read_bytes())["example"]:
            pictures = [folder / str(number) / Path(path).name for path in question["picture"]]
            opening = "".join(question["question"].split())[:40]
            fold = zlib.crc32(opening.encode()) % 10  # related questions share one
            rows.append(
                {
                    "stem": question["question"],
                    "answer": "".join(question["answer"]),
                    "explanation": question["analysis"],
                    "image": SEPARATOR.join(map(str, pictures)),
                    "area": area,
                    "chapter": chapter,
                    "fold": fold,
                    "split": "train" if fold else "test",
                }
            )
    return pd.DataFrame(rows)


CORPORA: dict[str, tuple[Published, Callable[[Path], pd.DataFrame]]] = {
    "fdu-mtl": (
        Published(
            "ccsasuke/man",
            "b57b4c14340db1ca7bffb5d9737b7c2601dc8df2",
            "data/fdu-mtl/*.task.*",
            "07ffddb8004cdd88170db2580a0bd2bc8c0a4825367d5f2ee0d4d2d2d4a9c9eb",
            "FDU-MTL is by Liu, Qiu and Huang (2017), and is for research use.",
        ),
        _fdu_mtl,
    ),
    "multi-physics": (
        Published(
            "luozhongze/Multi-Physics",
            "30f0959f2a0db3a5c86fc09b6335070d84c8a218",
            "Data/*.json",
            "0f95cc5af57d4e5df9de78cf3c9aedbeac3752a8a7228157fca3da512683169f",
            "Multi-Physics is by Luo et al. (2025). It states no licence: do not redistribute it.",
        ),
        _multi_physics,
    ),
}


def load_corpus(name: str, split: str | None = None) -> pd.DataFrame:
    """A public corpus as a table, with a `split` column and absolute picture paths.

    It is downloaded once into a cache, unless the folder `TFMODELS_DATA` already has it.

    Args:
        name: `fdu-mtl` or `multi-physics`.
        split: `train` or `test`; by default, both.
    """
    if name not in CORPORA:
        raise InputError(f"There is no corpus {name!r}. {suggestion(name, CORPORA)}")
    if split not in (None, *SPLITS):
        raise InputError(f"There is no split {split!r}. {suggestion(str(split), SPLITS)}")
    published, convert = CORPORA[name]
    table = convert(published_files(name, published))
    log.info(published.terms)
    return (table if split is None else table[table["split"] == split]).reset_index(drop=True)


def write_corpus(name: str, out: PathLike) -> None:
    """Write `train.csv`, `test.csv` and any pictures to the folder `out`."""
    table, folder = load_corpus(name), writable_folder(out)

    def copied(picture: Path) -> str:
        relative = f"images/{picture.parent.name}_{picture.name}"
        with replacing(folder / relative) as draft:
            draft.write_bytes(picture.read_bytes())
        return relative

    if "image" in table:
        writable_folder(folder / "images")
        cells = (picture_paths(cell, ".") for cell in table["image"])
        table["image"] = [SEPARATOR.join(map(copied, paths)) for paths in cells]
    for split in SPLITS:
        rows = table[table["split"] == split].drop(columns="split")
        write_table(rows, folder / f"{split}.csv")
        log.info("Wrote %s rows to %s", f"{len(rows):,}", folder / f"{split}.csv")
