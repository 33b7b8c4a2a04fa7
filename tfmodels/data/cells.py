"""What a cell means, whichever kind of table it came from."""

import ast
import contextlib
import re
from typing import Any

import numpy as np
import pandas as pd

from tfmodels.schema import Label

SEPARATOR = "|"

_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # as Chinese keyboards type ASCII
_WHOLE_FLOAT = re.compile(r"(-?(?:0|[1-9]\d*))\.0")


def is_list(cell: object) -> bool:
    return isinstance(cell, list | tuple | set | frozenset | np.ndarray)


def is_empty(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return not is_list(cell) and bool(pd.isna(cell))


def as_text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bytes):
        return cell.decode()
    if is_list(cell):
        return " ".join(map(as_text, split_cell(cell) or []))
    return "" if is_empty(cell) else str(as_label(cell))


def as_label(cell: object) -> Label:
    """The cell as a plain Python value, or `None` if it is empty."""
    if is_empty(cell):
        return None
    value = cell.item() if isinstance(cell, np.generic) else cell
    if isinstance(value, float) and value.is_integer():
        return int(value)  # pandas makes floats of integers in a column with gaps
    return value if isinstance(value, int | float) else str(value).strip()


def label_key(label: Label) -> str:
    """Equal for the spellings of one label: `Good` and `good`; `1`, `"1"` and `"1.0"`."""
    text = "" if label is None else str(label).translate(_FULL_WIDTH).casefold()
    whole = _WHOLE_FLOAT.fullmatch(text)
    return whole[1] if whole else text


def split_cell(cell: Any) -> list[Any] | None:
    """The items of a cell that may hold several, or `None` if it is empty."""
    if is_empty(cell):
        return None
    if isinstance(cell, str) and cell.startswith("[") and cell.endswith("]"):
        with contextlib.suppress(ValueError, SyntaxError):  # how pandas writes a list to CSV
            cell = ast.literal_eval(cell)
    if isinstance(cell, set | frozenset):
        cell = sorted(cell, key=str)
    items = cell if is_list(cell) else cell.split(SEPARATOR) if isinstance(cell, str) else [cell]
    return [item for item in items if not is_empty(item)]
