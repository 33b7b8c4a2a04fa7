"""Words to the set of n-grams that each row holds."""

from typing import Any

import keras
import tensorflow as tf

from tfmodels.layers.base import Tensor, serializable
from tfmodels.layers.strings import fingerprint

# An n-gram's key is `hash * KINDS + kind`. It fills the low bits of an int64, and the bits above
# say whose it is.
KEY_RANGE = 2**42
KINDS = 4  # a word's prefix, a word, two words, three words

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
        hashes = runs = fingerprint(words) % _HASH_RANGE
        found = [_packed(rows, hashes, kind=1)]
        for last in (1, 2):
            runs = (runs[:-1] * _MULTIPLIER + hashes[last:]) % _HASH_RANGE
            found.append(_packed(rows[last:], runs, kind=last + 1)[rows[last:] == rows[:-last]])

        lengths = tf.strings.length(words, unit="UTF8_CHAR")
        for length in _PREFIX_LENGTHS:
            long_enough = lengths >= length
            prefixes = tf.strings.substr(words[long_enough], 0, length, unit="UTF8_CHAR")
            found.append(_packed(rows[long_enough], fingerprint(prefixes) % _HASH_RANGE, kind=0))
        return tf.unique(tf.concat(found, axis=0)).y

    def compute_output_spec(self, words: Tensor) -> keras.KerasTensor:
        return keras.KerasTensor((None,), "int64")


def _packed(rows: Tensor, hashes: Tensor, kind: int) -> Tensor:
    return rows * KEY_RANGE + hashes * KINDS + kind
