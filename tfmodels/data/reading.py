"""Files to tables. A cell keeps what it says: nothing is guessed to be a number or missing."""

import csv
import io
import itertools
import json
import os
import zipfile
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from tfmodels.data.cells import is_empty
from tfmodels.data.table import Table, column_key
from tfmodels.errors import InputError
from tfmodels.files import PathLike

TableLike: TypeAlias = pd.DataFrame | PathLike | Table
Records = Sequence[Sequence[Any]]
Numbered = tuple[pd.DataFrame, Sequence[int]]  # with each row's number in its file

_HEADER_WITHIN = 50


def read_table(
    source: TableLike,
    columns: Iterable[str] = (),
    encoding: str = "utf-8",
    image_root: PathLike | None = None,
) -> Table:
    """Open a DataFrame, or a CSV, TSV, JSON Lines, Parquet or xlsx file.

    Args:
        source: The table.
        columns: Names to expect. They tell which row is the header, and what separates cells.
        encoding: Of a text file.
        image_root: Where picture paths start; by default the file's folder, or the current one.
    """
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame):
        return Table(source, "The table", source.index, Path(image_root or "."))
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Give a DataFrame or a file's path, not a {type(source).__name__}.")
    path, wanted = Path(source).expanduser(), set(map(column_key, columns))
    try:
        match path.suffix.lower():
            case ".parquet" | ".pq":
                frame, numbers = _read_parquet(path)
            case ".xlsx" | ".xlsm":
                frame, numbers = _read_xlsx(path, wanted)
            case ".jsonl" | ".ndjson" | ".json":
                frame, numbers = _read_json_lines(path, _read_text(path, encoding))
            case ".xls" | ".ods" | ".gz" | ".zip":
                raise InputError(f"Cannot read {path}. Save it as .csv, .xlsx or .parquet.")
            case _:
                frame, numbers = _read_delimited(path, _read_text(path, encoding), wanted)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    return Table(frame, str(path), numbers, Path(image_root or path.parent))


def _read_text(path: Path, encoding: str) -> str:
    try:
        return path.read_bytes().decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: this is not {encoding} text. Name the file's encoding with "
            "--encoding (encoding= in Python): Excel writes gbk in China, cp1252 in the West, "
            "and utf-16 as 'Unicode text'."
        ) from error
    except LookupError as error:
        raise InputError(f"There is no encoding {encoding!r}. Try gbk or cp1252.") from error


def _read_parquet(path: Path) -> Numbered:
    try:
        frame = pd.read_parquet(path, dtype_backend="pyarrow")
    except ValueError as error:
        raise InputError(f"{path} is not a whole Parquet file ({error}).") from error
    named_index = any(name is not None and name not in frame for name in frame.index.names)
    return frame.reset_index(drop=not named_index), range(1, len(frame) + 1)


def _read_json_lines(path: Path, text: str) -> Numbered:
    records = {}
    for number, line in enumerate(io.StringIO(text, newline=None), start=1):
        if line.strip():
            try:
                records[number] = json.loads(line)
                if not isinstance(records[number], dict):
                    raise ValueError("this is another kind of value")
            except ValueError as error:
                message = f"{path}, line {number}: each line must be one JSON object ({error})."
                raise InputError(message) from error
    return pd.DataFrame(list(records.values()), dtype=object), list(records)


def _read_xlsx(path: Path, wanted: Collection[str]) -> Numbered:
    import openpyxl
    from openpyxl.utils.escape import unescape

    def sheets(computed: bool) -> list[Records]:
        with path.open("rb") as file:
            book = openpyxl.load_workbook(file, read_only=True, data_only=computed)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some writers state too small a size
            return [list(sheet.values) for sheet in book.worksheets]

    def cell(computed: Any, typed: Any) -> Any:
        # Text that starts with "=" is saved by many programs as a formula without a value.
        value = typed if computed is None and never_calculated else computed
        return unescape(value) if isinstance(value, str) else value

    try:
        candidates = zip(sheets(computed=True), sheets(computed=False), strict=True)
    except (zipfile.BadZipFile, KeyError, SyntaxError, ValueError) as error:
        raise InputError(f"{path} is not a whole xlsx workbook ({error}).") from error
    computed, typed = max(candidates, key=lambda sheet: _find_header(sheet[0], wanted)[0])
    # A spreadsheet program stores results, among which an empty one is really empty.
    never_calculated = all(
        value is None or value == formula
        for values, formulas in zip(computed, typed, strict=True)
        for value, formula in zip(values, formulas, strict=True)
    )
    records = [list(map(cell, *pair)) for pair in zip(computed, typed, strict=True)]
    # An empty row in a sheet is like a blank line, and a sheet has no ragged rows.
    width = max((i + 1 for row in records for i, x in enumerate(row) if x is not None), default=0)
    records = [
        (row + [None] * width)[:width] if any(x is not None for x in row) else [] for row in records
    ]
    return _below_header(path, records, wanted)


def _read_delimited(path: Path, text: str, wanted: Collection[str]) -> Numbered:
    def parse(delimiter: str, **dialect: Any) -> Any:
        return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, **dialect)

    def fit(delimiter: str) -> tuple[int, int]:
        opening = csv.reader(io.StringIO(text[:100_000], newline=""), delimiter=delimiter)
        records = list(itertools.islice(opening, _HEADER_WITHIN))
        matches, header = _find_header(records, wanted)
        return matches, len(records[header]) if records else 0

    limit = csv.field_size_limit(2**31 - 1)
    try:
        delimiter = max("\t,;|" if path.suffix.lower() == ".tsv" else ",\t;|", key=fit)
        records: list[list[str]] = []
        # Many TSV files use no quoting, so that a quotation mark is part of the text.
        literal = list(parse(delimiter, quoting=csv.QUOTE_NONE)) if delimiter == "\t" else []
        widths = {len(record) for record in literal if record}
        try:
            records.extend(parse(delimiter, strict=True))
        except csv.Error as error:
            if len(widths) != 1:
                raise InputError(
                    f"{path}, row {len(records) + 1}: a quotation mark is out of place ({error}). "
                    'Put the whole cell in quotes, and double those inside it: "say ""hi""".'
                ) from error
            records = literal
        if len(widths) == 1 and widths != {1} and len(literal) > len(records):
            records = literal
    finally:
        csv.field_size_limit(limit)
    if records and len(records[_find_header(records, wanted)[1]]) == 1:
        records = [[delimiter.join(record)] if record else [] for record in records]
    return _below_header(path, records, wanted)


def _find_header(records: Records, wanted: Collection[str]) -> tuple[int, int]:
    """How many of the `wanted` names the header holds, and its position among `records`."""
    opening = [[x for x in record if not is_empty(x)] for record in records[:_HEADER_WITHIN]]
    widths = list(map(len, opening))
    best = (0, widths.index(max(widths)) if widths else 0)
    for position, cells in enumerate(opening):
        matches = len(set(map(column_key, cells)).intersection(wanted))
        # One match could be a row of data, unless only narrower titles stand above it.
        below_titles = max(widths[:position], default=0) < max(len(cells), 2)
        if matches > best[0] and (matches > 1 or below_titles):
            best = (matches, position)
    return best


def _below_header(path: Path, records: Records, wanted: Collection[str]) -> Numbered:
    if not any(records):
        raise InputError(f"{path} is empty. A table needs a header and some rows.")
    start = _find_header(records, wanted)[1]
    header = ["" if name is None else name for name in records[start]]
    end = max(position for position, record in enumerate(records) if record)
    rows = {}
    for number, record in enumerate(records[start + 1 : end + 1], start=start + 2):
        if not all(map(is_empty, record[len(header) :])):
            raise InputError(
                f"{path}, row {number}: {len(record)} cells under a header of {len(header)}. "
                "Put quotes around text that holds the separator."
            )
        blank = not record or (len(record) == 1 and is_empty(record[0]))
        if not blank or len(header) == 1:  # in a single column, a blank line is an empty text
            rows[number] = [*record[: len(header)], *[""] * (len(header) - len(record))]
    return pd.DataFrame(list(rows.values()), columns=header, dtype=object), list(rows)
