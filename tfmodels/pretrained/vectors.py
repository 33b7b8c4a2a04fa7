"""Word vectors in the text formats of GloVe, word2vec and fastText."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from tfmodels.errors import InputError
from tfmodels.files import PathLike


def read_vectors(path: PathLike, wanted: Collection[str], others: int = 0) -> dict[str, np.ndarray]:
    """The vectors of the `wanted` words and of the file's first `others`, keyed in lower case."""
    vectors: dict[str, np.ndarray] = {}
    width = number = 0
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig", errors="replace") as lines:
            for number, line in enumerate(lines, start=1):
                spelling, _, rest = line.strip(" \n").replace("\t", " ").partition(" ")
                if not rest or (number == 1 and spelling.isdigit() and rest.isdigit()):
                    continue  # a blank line, or word2vec's header of counts
                width = width or rest.count(" ") + 1
                word = spelling.casefold()
                if word not in wanted and number > others:
                    continue
                values = rest.split(" ")
                # More values than that is a phrase with spaces, which no token can match.
                if len(values) <= width and (word not in vectors or word == spelling):
                    vectors[word] = np.asarray_chkfinite(values, "float32").reshape(width)
    except OSError as error:
        raise InputError(f"Cannot read the word vectors {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(
            f"{path}, line {number}: expected a word and {width} numbers. "
            "Give vectors as GloVe, word2vec or fastText text, not a binary or zipped file."
        ) from error
    if not any(word in vectors for word in wanted):
        raise InputError(f"{path} holds none of the table's words. Is it for another language?")
    return vectors
