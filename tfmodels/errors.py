"""The one exception that means "this is yours to fix"."""

import difflib
from collections.abc import Iterable, Sequence


class InputError(ValueError):
    """A mistake in a table, a file or a setting. The message says where, and what to do."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about a name that is not among `known`."""
    choices = list(known)
    nearest = difflib.get_close_matches(name, choices, n=1, cutoff=0.5)
    guess = f"Did you mean {nearest[0]!r}? " if nearest else ""
    return f"{guess}Choose from {listing(choices, most=20)}."


def listing(values: Sequence[object], most: int = 10) -> str:
    shown = ", ".join(map(repr, values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"
