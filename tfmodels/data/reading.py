"""Files to tables. A cell keeps what it says: nothing is guessed to be a number or missing."""

import collections
import contextlib
import csv
import io
import itertools
import json
import os
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from tfmodels.data.cells import is_empty
from tfmodels.data.table import Table, column_key
from tfmodels.errors import InputError
from tfmodels.files import PathLike

type TableLike = pd.DataFrame | PathLike | Table
type Records = Sequence[Sequence[Any]]
type Parts = Iterator[tuple[pd.DataFrame, Sequence[int]]]  # with each row's number in its file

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
    [table] = read_in_parts(source, columns, None, encoding, image_root)
    return table


def read_in_parts(
    source: PathLike,
    columns: Iterable[str],
    size: int | None,
    encoding: str = "utf-8",
    image_root: PathLike | None = None,
) -> Iterator[Table]:
    """A file as one or more tables of up to `size` rows. Only xlsx is held in memory whole."""
    path, wanted = Path(source).expanduser(), set(map(column_key, columns))
    match path.suffix.lower():
        case ".parquet" | ".pq":
            parts = _read_parquet(path, size)
        case ".xlsx" | ".xlsm":
            parts = _read_xlsx(path, wanted, size)
        case ".jsonl" | ".ndjson" | ".json":
            parts = _read_json_lines(path, encoding, size)
        case ".xls" | ".ods" | ".gz" | ".zip":
            raise InputError(f"Cannot read {path}. Save it as .csv, .xlsx or .parquet.")
        case _:
            parts = _read_delimited(path, encoding, wanted, size)
    try:
        for frame, numbers in parts:
            yield Table(frame, str(path), numbers, Path(image_root or path.parent))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error


def _in_parts[Item](items: Iterator[Item], size: int | None) -> Iterator[list[Item]]:
    """There is always one, so that a table without rows still has its columns."""
    yield list(itertools.islice(items, size))
    while part := list(itertools.islice(items, size)):
        yield part


@contextlib.contextmanager
def _text_file(path: Path, encoding: str) -> Iterator[Callable[[], Iterator[str]]]:
    """Yields a function that gives the file's lines, from the start each time."""

    def lines() -> Iterator[str]:
        file.seek(0)
        yield file.readline().removeprefix("\ufeff")
        yield from iter(file.readline, "")

    with path.open("rb") as raw:
        try:
            data = raw if raw.seekable() else io.BytesIO(raw.read())  # a pipe
            file = io.TextIOWrapper(data, encoding, newline="")
        except LookupError as error:
            raise InputError(f"There is no encoding {encoding!r}. Try gbk or cp1252.") from error
        try:
            yield lines
        except UnicodeError as error:
            end = data.tell() - len(getattr(error, "object", b"")) + getattr(error, "start", 0)
            data.seek(0)
            line = data.read(max(end, 0)).count(b"\n") + 1
            raise InputError(
                f"{path}, line {line}: this is not {encoding} text. Name the file's encoding with "
                "--encoding (encoding= in Python): Excel writes gbk in China, cp1252 in the West, "
                "and utf-16 as 'Unicode text'."
            ) from error


def _read_parquet(path: Path, size: int | None) -> Parts:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(path, pre_buffer=False, buffer_size=2**20)
        whole, done = size is None or not file.metadata.num_rows, 0
        for batch in [file.read()] if whole else file.iter_batches(size):
            frame = batch.to_pandas(types_mapper=pd.ArrowDtype)
            named_index = any(name is not None and name not in frame for name in frame.index.names)
            yield frame.reset_index(drop=not named_index), range(done + 1, done + len(frame) + 1)
            done += len(frame)
    except ValueError as error:
        raise InputError(f"{path} is not a whole Parquet file ({error}).") from error


def _read_json_lines(path: Path, encoding: str, size: int | None) -> Parts:
    def values() -> Iterator[tuple[int, Any]]:
        texts = ((number, line) for number, line in enumerate(lines(), start=1) if line.strip())
        for number, text in texts:
            in_array = number == 1 and text.lstrip().startswith("[")  # one list of all objects
            try:
                value = json.loads(text + "".join(rest for _, rest in texts) if in_array else text)
            except json.JSONDecodeError as error:
                place = f"{path}, line {number + error.lineno - 1 if in_array else number}"
                raise InputError(
                    f"{place}: each line must be one JSON object ({error.msg})."
                ) from error
            yield from enumerate(value, start=1) if in_array else [(number, value)]

    def records() -> Iterator[tuple[int, dict]]:
        for number, value in values():
            if not isinstance(value, dict):
                raise InputError(f"{path}, line {number}: each line must be one JSON object.")
            yield number, value

    with _text_file(path, encoding) as lines:
        header = list(dict.fromkeys(key for _, record in records() for key in record))
        for part in map(dict, _in_parts(records(), size)):
            yield pd.DataFrame(list(part.values()), columns=header, dtype=object), list(part)


def _read_xlsx(path: Path, wanted: Collection[str], size: int | None) -> Parts:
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
    records = [list(map(cell, *pair, strict=True)) for pair in zip(computed, typed, strict=True)]
    # An empty row in a sheet is like a blank line, and a sheet has no ragged rows.
    width = max((i + 1 for row in records for i, x in enumerate(row) if x is not None), default=0)
    records = [
        (row + [None] * width)[:width] if any(x is not None for x in row) else [] for row in records
    ]
    yield from _below_header(path, iter(records), wanted, size)


def _read_delimited(path: Path, encoding: str, wanted: Collection[str], size: int | None) -> Parts:
    def fit(delimiter: str) -> tuple[int, int]:
        records = list(itertools.islice(csv.reader(opening, delimiter=delimiter), _HEADER_WITHIN))
        matches, header = _find_header(records, wanted)
        return matches, len(records[header]) if records else 0

    def quoted() -> Iterator[list[str]]:
        count = 0
        try:
            for record in csv.reader(lines(), delimiter=delimiter, strict=True):
                count += 1
                yield record
        except csv.Error as error:
            raise InputError(
                f"{path}, row {count + 1}: a quotation mark is out of place ({error}). "
                'Put the whole cell in quotes, and double those inside it: "say ""hi""".'
            ) from error

    def literal() -> Iterator[list[str]]:
        return csv.reader(lines(), delimiter=delimiter, quoting=csv.QUOTE_NONE)

    def quotes_are_text() -> bool:
        """As in many TSV files: each line is a whole row, which quoting would spoil."""
        widths = collections.Counter(map(len, literal()))
        if len(widths.keys() - {0}) != 1:
            return False
        try:
            return 1 not in widths and sum(1 for _ in quoted()) < widths.total()
        except InputError:
            return True

    limit = csv.field_size_limit(2**31 - 1)
    try:
        with _text_file(path, encoding) as lines:
            opening = list(itertools.islice(lines(), 20 * _HEADER_WITHIN))
            delimiter = max("\t,;|" if path.suffix.lower() == ".tsv" else ",\t;|", key=fit)
            records = literal() if delimiter == "\t" and quotes_are_text() else quoted()
            if fit(delimiter)[1] == 1:  # a single column, in which the delimiter is text
                records = ([delimiter.join(record)] if record else [] for record in records)
            yield from _below_header(path, records, wanted, size)
    finally:
        csv.field_size_limit(limit)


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


def _below_header(
    path: Path, records: Iterator[Sequence[Any]], wanted: Collection[str], size: int | None
) -> Parts:
    opening = list(itertools.islice(records, _HEADER_WITHIN))
    if not any(opening):
        raise InputError(f"{path} is empty. A table needs a header and some rows.")
    start = _find_header(opening, wanted)[1]
    header = ["" if name is None else name for name in opening[start]]

    def rows() -> Iterator[tuple[int, list[Any]]]:
        previous = start + 1
        for number, record in enumerate(itertools.chain(opening[start + 1 :], records), start + 2):
            if not all(map(is_empty, record[len(header) :])):
                raise InputError(
                    f"{path}, row {number}: {len(record)} cells under a header of {len(header)}. "
                    "Put quotes around text that holds the separator."
                )
            if not record or (len(record) == 1 < len(header) and is_empty(record[0])):
                continue
            if len(header) == 1:  # in a single column, blank lines between rows are empty texts
                yield from ((blank, [""]) for blank in range(previous + 1, number))
            yield number, [*record[: len(header)], *[""] * (len(header) - len(record))]
            previous = number

    for part in map(dict, _in_parts(rows(), size)):
        yield pd.DataFrame(list(part.values()), columns=header, dtype=object), list(part)
