"""Writing tables."""

import contextlib
import json
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any

import pandas as pd

from tfmodels.data.cells import SEPARATOR, as_text, is_empty, is_list
from tfmodels.data.table import Table
from tfmodels.errors import InputError, suggestion
from tfmodels.files import PathLike, check_writable, replacing

type Parts = Iterable[pd.DataFrame]

_XLSX_ROWS, _XLSX_CHARACTERS = 1_048_575, 32_767
# What XML cannot hold is spelt `_x000B_` in a workbook, and so is such a spelling's underscore.
_XLSX_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def check_table_path(path: PathLike, also: Sequence[str] = ()) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in (known := [*_WRITERS, *also]):
        raise InputError(f"Cannot tell a format from the name {path}. {suggestion(suffix, known)}")
    check_writable(path)


def with_columns(table: Table, added: pd.DataFrame) -> pd.DataFrame:
    """The table's own columns, unchanged, and then the `added` ones."""
    for name in added.columns.intersection(table.frame.columns.unique()):
        raise InputError(f"{table.name} already has a column {name!r}. Rename or remove it.")
    return pd.concat([table.frame, added], axis=1)


def write_table(table: pd.DataFrame | Parts, path: PathLike | None) -> None:
    """Write in the format that the end of `path` names, or as CSV to standard output.

    A table may come in parts, of which only xlsx needs all in memory.
    """
    parts = [table] if isinstance(table, pd.DataFrame) else table
    if path is None:
        _write_delimited(parts, sys.stdout.buffer, ",")
        return
    check_table_path(path)
    with replacing(path) as draft, draft.open("wb") as file:
        _WRITERS[Path(path).suffix.lower()](parts, file)


def _write_delimited(parts: Parts, file: IO[bytes], separator: str) -> None:
    for index, part in enumerate(parts):
        # With this line ending, a cell that holds either half of it is quoted.
        text = _flat(part).to_csv(
            sep=separator, header=not index, index=False, lineterminator="\r\n"
        )
        file.write(text.encode(errors="backslashreplace"))


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    """`table` with its lists joined by `|`, for formats whose cells hold one value."""

    def join(cell: Any) -> Any:
        return SEPARATOR.join(map(as_text, cell)) if is_list(cell) else cell

    flat = table.copy(deep=False)
    for position, (_, column) in enumerate(table.items()):
        if column.dtype.kind == "O" and not isinstance(column.dtype, pd.StringDtype):
            flat.isetitem(position, pd.array([join(cell) for cell in column], dtype=object))
    return flat


def _write_jsonl(parts: Parts, file: IO[bytes]) -> None:
    def plain(value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else str(value)

    for part in map(_with_distinct_columns, parts):
        for record in part.astype(object).where(part.notna(), None).to_dict("records"):
            line = json.dumps(record, ensure_ascii=False, default=plain) + "\n"
            file.write(line.encode(errors="backslashreplace"))


def _write_parquet(parts: Parts, file: IO[bytes]) -> None:
    import pyarrow
    from pyarrow import parquet

    # A column's type is known only once every part has been seen, so they wait on disk.
    with tempfile.TemporaryDirectory(dir=Path(file.name).parent) as scratch:
        pieces: list[Path] = []
        for part in map(_with_distinct_columns, parts):
            pieces.append(Path(scratch, str(len(pieces))))
            with _of_one_type():
                part.to_parquet(pieces[-1], index=False)
        with _of_one_type():
            schemas = [parquet.read_schema(piece).remove_metadata() for piece in pieces]
            schema = pyarrow.unify_schemas(schemas, promote_options="permissive")
            with parquet.ParquetWriter(file, schema) as writer:
                for piece in pieces:
                    writer.write_table(parquet.read_table(piece).cast(schema))


@contextlib.contextmanager
def _of_one_type() -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, OverflowError, NotImplementedError) as error:
        raise InputError(
            f"A Parquet column holds one type ({error}). Write .jsonl or .csv."
        ) from error


def _with_distinct_columns(table: pd.DataFrame) -> pd.DataFrame:
    if table.columns.has_duplicates:
        name = table.columns[table.columns.duplicated()][0]
        raise InputError(f"This format cannot hold two columns named {name!r}. Write .csv.")
    return table


def _write_xlsx(parts: Parts, file: IO[bytes]) -> None:
    import openpyxl

    table, name = pd.concat(part.astype(object) for part in parts), Path(file.name).name
    if len(table) > _XLSX_ROWS:
        raise InputError(f"{name}: a sheet holds {_XLSX_ROWS:,} rows. Write .csv instead.")
    book = openpyxl.Workbook()
    records = [table.columns, *_flat(table).itertuples(index=False)]
    for row, record in enumerate(records, start=1):
        for column, value in enumerate(record, start=1):
            cell = book.active.cell(row, column)
            if isinstance(value, str | dict | bytes) or getattr(value, "tzinfo", None):
                text = _XLSX_ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", str(value))
                if len(text) > _XLSX_CHARACTERS:
                    raise InputError(
                        f"{name}, row {row}, column {table.columns[column - 1]!r}: a cell "
                        f"holds {_XLSX_CHARACTERS:,} characters. Write .csv instead."
                    )
                cell.value, cell.data_type = text, "s"  # never a formula
            elif isinstance(value, int) and abs(value) >= 10**15:
                cell.value = str(value)  # a spreadsheet's numbers keep only 15 digits
            elif not is_empty(value):
                cell.value = value
    book.save(file)


_WRITERS: dict[str, Callable[[Parts, IO[bytes]], None]] = {
    ".csv": partial(_write_delimited, separator=","),
    ".tsv": partial(_write_delimited, separator="\t"),
    ".jsonl": _write_jsonl,
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
}
