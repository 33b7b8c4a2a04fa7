"""The set of n-grams that each row holds."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tfmodels.layers.base import Tensor, serializable
from tfmodels.layers.strings import fingerprint, keep_ends, straightened

# An n-gram's key is `hash * KINDS + kind`. It fills the low bits of an int64, and the bits above
# say whose it is.
KEY_BITS = 42
KEY_RANGE = 2**KEY_BITS
KINDS = 4  # of words: a prefix, and runs of 1 to 3; of characters: runs of 1 to 4

_HASH_RANGE = KEY_RANGE // KINDS
_MULTIPLIER = 1_000_003  # small enough that a hash times it cannot overflow
_PREFIX_LENGTHS = (3, 4, 5)


@serializable
class Ngrams(keras.Layer):
    """Lists each row's distinct word prefixes and 1- to 3-grams, as `row * KEY_RANGE + key`.

    Prefixes stand in for a stemmer in any language, and give unseen words a meaning.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_jit = False

    def call(self, words: Tensor) -> Tensor:
        present = words != ""
        rows, words = tf.where(present)[:, 0], words[present]
        found = _runs(rows, fingerprint(words) % _HASH_RANGE, kinds=(1, 2, 3))

        lengths = tf.strings.length(words, unit="UTF8_CHAR")
        for length in _PREFIX_LENGTHS:
            long_enough = lengths >= length
            prefixes = tf.strings.substr(words[long_enough], 0, length, unit="UTF8_CHAR")
            found.append(_packed(rows[long_enough], fingerprint(prefixes) % _HASH_RANGE, kind=0))
        return _distinct(found)

    def compute_output_spec(self, words: Tensor) -> keras.KerasTensor:
        return keras.KerasTensor((None,), "int64")


@serializable
class CharacterNgrams(keras.Layer):
    """Like `Ngrams`, for runs of 1 to 4 characters of the text as it was typed, in lower case.

    They see what words hide: parts of words and numbers, spacing, and the style of punctuation.
    """

    def __init__(self, max_characters: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.max_characters = max_characters
        self.supports_jit = False

    def call(self, text: Tensor) -> Tensor:
        text = tf.strings.regex_replace(straightened(tf.reshape(text, [-1])), r"\r\n?", "\n")
        text = tf.strings.regex_replace(text, r"^\s+|\s+$|(\s)\s+", r"\1")
        points = tf.strings.unicode_decode(tf.strings.lower(text, "utf-8"), "UTF-8")
        points = keep_ends(points, self.max_characters)
        found = _runs(points.value_rowids(), tf.cast(points.values, tf.int64), range(KINDS))
        return _distinct(found)

    def compute_output_spec(self, text: Tensor) -> keras.KerasTensor:
        return keras.KerasTensor((None,), "int64")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"max_characters": self.max_characters}


def _runs(rows: Tensor, hashes: Tensor, kinds: Sequence[int]) -> list[Tensor]:
    """The runs of one item, of two, and so on for each of `kinds`, that stay within a row."""
    found, runs = [_packed(rows, hashes, kinds[0])], hashes
    for last, kind in enumerate(kinds[1:], start=1):
        runs = (runs[:-1] * _MULTIPLIER + hashes[last:]) % _HASH_RANGE
        found.append(_packed(rows[last:], runs, kind)[rows[last:] == rows[:-last]])
    return found


def _distinct(found: list[Tensor]) -> Tensor:
    """The lists share no key, and each alone is likelier to fit the processor's cache."""
    return tf.concat([tf.unique(each).y for each in found], axis=0)


def _packed(rows: Tensor, hashes: Tensor, kind: int) -> Tensor:
    return rows * KEY_RANGE + hashes * KINDS + kind
