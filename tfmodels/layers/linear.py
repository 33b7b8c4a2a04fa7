"""Linear models that are fitted apart from the network, and stored as layers."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tfmodels.layers.base import Tensor, serializable
from tfmodels.layers.ngrams import KEY_RANGE
from tfmodels.layers.strings import find


@serializable
class NgramLinear(keras.Layer):
    """A sparse linear model over `Ngrams`, for each of several groups of domains.

    A row is the vector of `scales` of the n-grams that its group knows, normalised to length 1.
    `keys` holds `group * KEY_RANGE + hash`, sorted; `starts`, `columns` and `values` are the
    weight matrix in compressed rows, one row a key.

    Args:
        units: The number of labels.
        groups: The group of each domain id. A domain in group -1 scores 0 for every label.
        features: The number of keys.
        entries: The number of weights that are stored.
    """

    def __init__(
        self, units: int, groups: Sequence[int], features: int, entries: int, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.groups = tuple(groups)
        self.supports_jit = False

        def stored(name: str, dtype: str, *shape: int) -> keras.Variable:
            with tf.device("CPU"):  # beside the n-grams, which come from strings
                return self.add_weight(
                    shape, "zeros", dtype, trainable=False, autocast=False, name=name
                )

        self.keys = stored("keys", "int64", features)
        self.scales = stored("scales", "float16", features)
        self.starts = stored("starts", "int32", features + 1)
        self.columns = stored("columns", "int16", entries)
        self.values = stored("values", "float16", entries)
        self.bias = stored("bias", "float32", max(groups) + 1, units)

    def call(self, ngrams: Tensor, domain: Tensor) -> Tensor:
        batch = tf.shape(domain, tf.int64)[0]
        group = tf.gather(tf.constant(self.groups, tf.int64), domain)
        rows = ngrams // KEY_RANGE
        features, found = find(
            self.keys.value, tf.gather(group, rows) * KEY_RANGE + ngrams % KEY_RANGE
        )
        rows, features = rows[found], features[found]

        scales = tf.cast(tf.gather(self.scales.value, features), tf.float32)
        lengths = tf.sqrt(tf.math.unsorted_segment_sum(scales**2, rows, batch))
        starts = self.starts.value
        entries = tf.ragged.range(tf.gather(starts, features), tf.gather(starts, features + 1))
        owners, entries = entries.value_rowids(), entries.values
        terms = tf.cast(tf.gather(self.values.value, entries), tf.float32)
        columns = tf.cast(tf.gather(self.columns.value, entries), tf.int64)
        sums = tf.math.unsorted_segment_sum(
            terms * tf.gather(scales, owners),
            tf.gather(rows, owners) * self.units + columns,
            batch * self.units,
        )
        scores = tf.math.divide_no_nan(tf.reshape(sums, [-1, self.units]), lengths[:, None])
        return scores + tf.gather(tf.pad(self.bias.value, [[1, 0], [0, 0]]), group + 1)

    def compute_output_spec(self, ngrams: Tensor, domain: Tensor) -> keras.KerasTensor:
        return keras.KerasTensor((domain.shape[0], self.units))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "units": self.units,
            "groups": self.groups,
            "features": self.keys.shape[0],
            "entries": self.values.shape[0],
        }
