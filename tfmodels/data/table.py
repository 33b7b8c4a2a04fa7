"""A user's table, and how to point at a place in it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from tfmodels.errors import InputError, suggestion


def column_key(name: object) -> str:
    """Equal for headers that differ only in case or spacing."""
    return " ".join(str(name).replace("\ufeff", "").split()).casefold()


@dataclass(frozen=True)
class Table:
    """`frame` is never modified. `row_names` are a file's row numbers, or a DataFrame's index."""

    frame: pd.DataFrame
    name: str
    row_names: Sequence[Hashable]
    image_root: Path

    def __len__(self) -> int:
        return len(self.frame)

    def has(self, column: str) -> bool:
        return bool(self._positions(column))

    def cells(self, column: str, required: bool = True) -> list[Any]:
        """A column's cells. One that is absent and not `required` is all empty."""
        positions = self._positions(column)
        if len(positions) > 1:
            raise InputError(
                f"{self.name} has several columns named {column!r}. Rename all but one."
            )
        if positions:
            return self.frame.iloc[:, positions[0]].tolist()
        if required:
            raise self.missing(column)
        return [None] * len(self)

    def with_cells(self, column: str, cells: Sequence[Any]) -> Table:
        """A copy in which `column`, present or not, holds `cells`."""
        frame, values = self.frame.copy(deep=False), pd.Series(cells, self.frame.index, object)
        if self.has(column):
            frame.isetitem(self._positions(column)[0], values)
        else:
            frame[column] = values
        return replace(self, frame=frame)

    def missing(self, column: str) -> InputError:
        hint = suggestion(column, map(str, self.frame.columns))
        return InputError(f"{self.name} has no column {column!r}. {hint}")

    def where(self, row: int, column: str) -> str:
        return f"{self.name}, row {self.row_names[row]}, column {column!r}"

    def _positions(self, column: str) -> list[int]:
        headers = list(enumerate(self.frame.columns))
        exact = [i for i, header in headers if str(header) == column]
        return exact or [i for i, header in headers if column_key(header) == column_key(column)]
