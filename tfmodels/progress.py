"""Progress bars and notes, both on standard error."""

import contextlib
import logging
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from tqdm import tqdm

log = logging.getLogger("tfmodels")


class Bar(tqdm):
    """Shows only while work that takes a while lasts, so that one line serves all."""

    def __init__(self, *args: Any, **options: Any) -> None:
        # A log file cannot redraw a line, so it gets few updates.
        interval = 0.2 if sys.stderr.isatty() or "ipykernel" in sys.modules else 10
        options |= {"delay": 1, "leave": False, "position": 0, "mininterval": interval}
        super().__init__(*args, **options)

    def refresh(self, *args: Any, **options: Any) -> None:
        if not self.disable and self.format_dict["elapsed"] >= self.delay:
            super().refresh(*args, **options)


def progress(label: str, items: Iterable[Any] | None = None, **options: Any) -> Bar:
    return Bar(items, desc=label, **options)


@contextlib.contextmanager
def silenced(logger_name: str) -> Iterator[None]:
    """Drop a library's notes for a while."""
    logger = logging.getLogger(logger_name)
    disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = disabled
