"""Writing tables."""

import json
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any

import pandas as pd

from tfmodels.data.cells import SEPARATOR, as_text, is_empty, is_list
from tfmodels.data.table import Table
from tfmodels.errors import InputError, suggestion
from tfmodels.files import PathLike, check_writable, replacing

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


def write_table(table: pd.DataFrame, path: PathLike | None) -> None:
    """Write `table` in the format that the end of `path` names, or as CSV to standard output."""
    if path is None:
        write_csv(table, sys.stdout.buffer)
        return
    check_table_path(path)
    with replacing(path) as draft:
        _WRITERS[Path(path).suffix.lower()](table, draft)


def write_csv(table: pd.DataFrame, target: Path | IO[bytes], separator: str = ",") -> None:
    # With this line ending, a cell that holds either half of it is quoted.
    _flat(table).to_csv(
        target, sep=separator, index=False, lineterminator="\r\n", errors="backslashreplace"
    )


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    """`table` with its lists joined by `|`, for formats whose cells hold one value."""

    def join(cell: Any) -> Any:
        return SEPARATOR.join(map(as_text, cell)) if is_list(cell) else cell

    flat = table.copy(deep=False)
    for position, (_, column) in enumerate(table.items()):
        if column.dtype.kind == "O" and not isinstance(column.dtype, pd.StringDtype):
            flat.isetitem(position, pd.array([join(cell) for cell in column], dtype=object))
    return flat


def _write_jsonl(table: pd.DataFrame, path: Path) -> None:
    def plain(value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else str(value)

    _check_distinct_columns(table, path)
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        for record in table.astype(object).where(table.notna(), None).to_dict("records"):
            print(json.dumps(record, ensure_ascii=False, default=plain), file=file)


def _write_parquet(table: pd.DataFrame, path: Path) -> None:
    _check_distinct_columns(table, path)
    try:
        table.to_parquet(path, index=False)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{path.name}: a Parquet column holds one type ({error}). Write .jsonl or .csv."
        ) from error


def _check_distinct_columns(table: pd.DataFrame, path: Path) -> None:
    if table.columns.has_duplicates:
        name = table.columns[table.columns.duplicated()][0]
        raise InputError(f"{path.name} cannot hold two columns named {name!r}. Write .csv.")


def _write_xlsx(table: pd.DataFrame, path: Path) -> None:
    import openpyxl

    if len(table) > _XLSX_ROWS:
        raise InputError(f"{path.name}: a sheet holds {_XLSX_ROWS:,} rows. Write .csv instead.")
    book = openpyxl.Workbook()
    records = [table.columns, *_flat(table).itertuples(index=False)]
    for row, record in enumerate(records, start=1):
        for column, value in enumerate(record, start=1):
            cell = book.active.cell(row, column)
            if isinstance(value, str | dict | bytes) or getattr(value, "tzinfo", None):
                text = _XLSX_ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", str(value))
                if len(text) > _XLSX_CHARACTERS:
                    raise InputError(
                        f"{path.name}, row {row}, column {table.columns[column - 1]!r}: a cell "
                        f"holds {_XLSX_CHARACTERS:,} characters. Write .csv instead."
                    )
                cell.value, cell.data_type = text, "s"  # never a formula
            elif isinstance(value, int) and abs(value) >= 10**15:
                cell.value = str(value)  # a spreadsheet's numbers keep only 15 digits
            elif not is_empty(value):
                cell.value = value
    book.save(path)


_WRITERS: dict[str, Callable[[pd.DataFrame, Path], None]] = {
    ".csv": write_csv,
    ".tsv": lambda table, path: write_csv(table, path, "\t"),
    ".jsonl": _write_jsonl,
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
}
