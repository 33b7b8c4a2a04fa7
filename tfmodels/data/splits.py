"""Holding rows out for validation."""

import re
import unicodedata
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

ALWAYS_TRAINED = -1

_COPIES_SCORED = 3
# Beside letters and digits, accents, vowel signs and emoji are kept.
_NOT_A_WORD = re.compile(r"[^\w\u0300-\u036f\u0900-\u0eff\u2600-\u27bf\U0001f000-\U0001faff]+|_")


def repeat_key(text: str) -> str:
    """Equal for texts that differ only in case, spaces and punctuation."""
    return _NOT_A_WORD.sub("", unicodedata.normalize("NFKC", text).casefold())


def connect(*keys: Sequence[Hashable | None]) -> np.ndarray:
    """Number the rows so that two which share any of `keys` get one number. `None` is no key."""
    count = len(keys[0])
    links = sparse.csr_array((count, count))
    for key in keys:
        codes, _ = pd.factorize(pd.Series(key, dtype=object))
        rows = np.flatnonzero(codes >= 0)
        _, first = np.unique(codes[rows], return_index=True)
        links += sparse.csr_array(
            (np.ones(len(rows)), (rows, rows[first][codes[rows]])), links.shape
        )
    return sparse.csgraph.connected_components(links, directed=False)[1]


def assign_folds(
    classes: sparse.csr_array, domains: np.ndarray, groups: np.ndarray, folds: int, seed: int
) -> np.ndarray:
    """Give each row a fold, or `ALWAYS_TRAINED`.

    A group stays whole, and no fold holds all of a class. Rows are spread evenly by their rarest
    class, and within that by domain.

    Args:
        classes: Which classes of all tasks each row has, shape (rows, classes).
        domains: Their domain ids.
        groups: From `connect`.
        folds: How many to make.
        seed: Decides the rest.
    """
    generator = np.random.default_rng(seed)
    _, first, groups = np.unique(groups, return_index=True, return_inverse=True)
    rank = np.argsort(np.argsort(classes.sum(axis=0), kind="stable"))
    rarest = (classes * (len(rank) - rank)).max(axis=1).toarray().ravel()
    dealt = np.lexsort((generator.random(len(first)), domains[first], rarest[first]))
    fold_of_group = np.empty(len(first), int)
    fold_of_group[dealt] = np.arange(len(first)) % folds

    by_class = classes.tocsc()
    for rows in np.split(by_class.indices, by_class.indptr[1:-1]):
        if len(set(fold_of_group[groups[rows]])) == 1:
            fold_of_group[groups[rows[0]]] = ALWAYS_TRAINED
    return fold_of_group[groups]


def first_copies(repeats: np.ndarray, domains: np.ndarray, seed: int) -> np.ndarray:
    """A mask of a few copies of each row in each domain. All of them could swamp a fold."""
    rows = pd.DataFrame({"repeat": repeats, "domain": domains}).sample(frac=1, random_state=seed)
    return rows.groupby(["repeat", "domain"]).cumcount().sort_index().to_numpy() < _COPIES_SCORED
