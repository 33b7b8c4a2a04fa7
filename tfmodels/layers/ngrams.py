"""Words to the set of n-grams that each row holds."""

from typing import Any

import keras
import tensorflow as tf

from tfmodels.layers.base import Tensor, serializable
from tfmodels.layers.strings import fingerprint

# An n-gram is a hash in the low bits of an int64. The bits above say whose it is.
KEY_RANGE = 2**42
_MULTIPLIER = 1_000_003  # small enough that a key times it cannot overflow


@serializable
class Ngrams(keras.Layer):
    """Lists each row's distinct word n-grams and word prefixes, as `row * KEY_RANGE + hash`.

    Prefixes stand in for a stemmer in any language, and give unseen words a meaning.
    """

    def __init__(self, order: int = 3, prefixes: tuple[int, ...] = (3, 4, 5), **kwargs: Any):
        super().__init__(**kwargs)
        self.order = order
        self.prefixes = tuple(prefixes)
        self.supports_jit = False

    def call(self, words: Tensor) -> Tensor:
        present = words != ""
        rows, words = tf.where(present)[:, 0], words[present]
        hashes = fingerprint(words) % KEY_RANGE
        found = [rows * KEY_RANGE + hashes]

        keys = hashes
        for last in range(1, self.order):
            keys = (keys[:-1] * _MULTIPLIER + hashes[last:]) % KEY_RANGE
            found.append((rows[last:] * KEY_RANGE + keys)[rows[last:] == rows[:-last]])

        lengths = tf.strings.length(words, unit="UTF8_CHAR")
        for length in self.prefixes:
            long_enough = lengths >= length
            starts = tf.strings.substr(words[long_enough], 0, length, unit="UTF8_CHAR")
            keys = (fingerprint(starts) + length) % KEY_RANGE  # apart from the same whole word
            found.append(rows[long_enough] * KEY_RANGE + keys)

        return tf.unique(tf.concat(found, axis=0)).y

    def compute_output_spec(self, words: Tensor) -> keras.KerasTensor:
        return keras.KerasTensor((None,), "int64")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"order": self.order, "prefixes": self.prefixes}
