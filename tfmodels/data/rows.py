"""A table's input columns, checked against a schema."""

import dataclasses
import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tfmodels.data.cells import as_text, label_key
from tfmodels.data.labels import read_labels
from tfmodels.data.pictures import picture_paths, read_picture
from tfmodels.data.table import Table
from tfmodels.errors import InputError, listing, suggestion
from tfmodels.progress import log, progress
from tfmodels.schema import NO_DOMAIN, Schema

type Pictures = tuple[Path, ...]

_FAULTS_LISTED = 50
_MOST_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Rows:
    """What a model reads, for each row.

    Attributes:
        texts: The text columns, joined.
        first_texts: The first text column alone.
        domains: Domain ids.
        pictures: The files in the picture cell.
    """

    texts: list[str]
    first_texts: list[str]
    domains: np.ndarray
    pictures: list[Pictures]

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: np.ndarray) -> Rows:
        return Rows(
            [self.texts[row] for row in rows],
            [self.first_texts[row] for row in rows],
            self.domains[rows],
            [self.pictures[row] for row in rows],
        )

    def __add__(self, other: Rows) -> Rows:
        return Rows(
            self.texts + other.texts,
            self.first_texts + other.first_texts,
            np.concatenate([self.domains, other.domains]),
            self.pictures + other.pictures,
        )

    def shortened(self) -> Rows:
        """As the rows would be if only their first text column were filled in."""
        return dataclasses.replace(self, texts=self.first_texts)


def read_rows(table: Table, schema: Schema) -> Rows:
    """Only the first text column must be there."""
    parts = [_texts(table, column, required=column == schema.text[0]) for column in schema.text]
    joined = [" ".join(filter(str.strip, cells)) for cells in zip(*parts, strict=True)]
    pictures: list[Pictures] = [()] * len(table)
    if schema.image is not None:
        cells = table.cells(schema.image, required=False)
        pictures = [tuple(picture_paths(cell, table.image_root)) for cell in cells]
    return Rows(joined, parts[0], domain_ids(table, schema.domain, schema.domains), pictures)


def _texts(table: Table, column: str, required: bool) -> list[str]:
    texts = []
    for row, cell in enumerate(table.cells(column, required)):
        try:
            # Half of a surrogate pair, as left by a cut-off emoji, is not valid in a tensor.
            texts.append(_ends(as_text(cell)).encode(errors="replace").decode())
        except UnicodeDecodeError as error:
            raise InputError(f"{table.where(row, column)} holds bytes, not text.") from error
    return texts


def _ends(text: str) -> str:
    """A model keeps only a text's start and end, so a huge middle need not be tokenised."""
    half = _MOST_CHARACTERS // 2
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:half]} {text[-half:]}"


def domain_ids(table: Table, column: str | None, domains: Sequence[str]) -> np.ndarray:
    if column is None:
        return np.full(len(table), NO_DOMAIN, "int32")
    ids = {label_key(name): id_ for id_, name in enumerate(domains, start=1)}
    names = read_labels(table, column, required=False)
    return np.array([ids.get(label_key(name), NO_DOMAIN) for name in names], "int32")


def check_answerable(table: Table, schema: Schema, rows: Rows) -> None:
    """Before predicting: say what the model has to do without, or refuse if it cannot."""
    if schema.image is not None and not table.has(schema.image):
        log.warning("%s has no column %r, so only its text is read.", table.name, schema.image)
    unknown = np.flatnonzero(rows.domains == NO_DOMAIN)
    if schema.domain is None or not len(unknown):
        return
    cells = read_labels(table, schema.domain, required=schema.needs_domain)
    names = list(dict.fromkeys(as_text(cells[row]) for row in unknown))
    if schema.needs_domain:
        raise InputError(
            f"{table.where(unknown[0], schema.domain)}: the domain {names[0]!r} is unknown, and "
            f"this model answers only for its own. {suggestion(names[0], schema.domains)}"
        )
    log.warning(
        "The shared head answers for %d rows whose %r is missing or was never seen: %s.",
        len(unknown),
        schema.domain,
        listing(names),
    )


def picture_digests(table: Table, column: str | None, pictures: Sequence[Pictures]) -> list[str]:
    """A hash of each row's pixels, or `""`. Every picture that cannot be read is reported."""

    def digest(paths: Pictures) -> str | InputError:
        try:
            return hashlib.sha256(read_picture(paths)).hexdigest()
        except InputError as error:
            return error

    distinct = list(dict.fromkeys(filter(None, pictures)))
    with ThreadPoolExecutor() as pool:
        results = progress("Checking pictures", pool.map(digest, distinct), total=len(distinct))
        found = dict(zip(distinct, results, strict=True))
    digests = [found.get(paths, "") for paths in pictures]
    faults = [
        f"\n  row {table.row_names[row]}: {fault}"
        for row, fault in enumerate(digests)
        if isinstance(fault, InputError)
    ]
    if faults:
        more = len(faults) - _FAULTS_LISTED
        raise InputError(
            f"{table.name}, column {column!r}: the pictures of {len(faults)} rows cannot be used. "
            f"Mend them or empty the cells. Paths start from {table.image_root.resolve()}."
            + "".join(faults[:_FAULTS_LISTED])
            + (f"\n  and {more:,} more" if more > 0 else "")
        )
    return list(map(str, digests))
