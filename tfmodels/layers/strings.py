"""Steps that the layers over strings have in common."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tfmodels.layers.base import Tensor


def fingerprint(strings: Tensor) -> Tensor:
    """A hash that is the same on every machine and in every TensorFlow release."""
    return tf.strings.to_hash_bucket_fast(strings, 2**62)


def straightened(text: Tensor) -> Tensor:
    """Without the curly quotes and special spaces that word processors put in."""
    for typographic, plain in [("[‘’]", "'"), ("[“”]", '"'), (r"[^\PZ ]", " ")]:
        text = tf.strings.regex_replace(text, typographic, plain)
    return text


def keep_ends(tokens: tf.RaggedTensor, most: int) -> tf.RaggedTensor:
    """Cut the middle out of rows longer than `most`: openings and verdicts say the most."""
    rows = tokens.value_rowids()
    position = tf.range(tf.size(rows, tf.int64)) - tf.gather(tokens.row_starts(), rows)
    from_end = tf.gather(tokens.row_lengths(), rows) - position
    kept = (position < most - most // 2) | (from_end <= most // 2)
    lengths = tf.minimum(tokens.row_lengths(), most)
    return tf.RaggedTensor.from_row_lengths(tokens.values[kept], lengths, validate=False)


class StringTable:
    """Strings to positions, from constants: unlike a lookup layer, it saves no text asset."""

    def __init__(self, strings: Sequence[str] | Tensor) -> None:
        with tf.init_scope():
            hashes = fingerprint(tf.convert_to_tensor(strings, tf.string)).numpy()
        hashes = np.append(hashes, -1)  # so that the table is never empty
        self._order = np.argsort(hashes).astype("int32")
        self._hashes = hashes[self._order]

    def __call__(self, strings: Tensor) -> Tensor:
        """The position of each string, or -1."""
        hashes = fingerprint(tf.reshape(strings, [-1]))
        positions = tf.minimum(tf.searchsorted(self._hashes, hashes), len(self._hashes) - 1)
        found = tf.gather(self._hashes, positions) == hashes
        return tf.reshape(tf.where(found, tf.gather(self._order, positions), -1), tf.shape(strings))
