"""Progress bars and notes, both on standard error."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

log = logging.getLogger("tfmodels")


def progress(label: str, items: Iterable[Any] | None = None, **options: Any) -> tqdm:
    """A bar that shows only while work that takes a while lasts, so that one line serves all."""
    # A log file cannot redraw a line, so it gets few updates.
    interval = 0.2 if sys.stderr.isatty() or "ipykernel" in sys.modules else 10
    return tqdm(items, desc=label, delay=1, leave=False, mininterval=interval, **options)
