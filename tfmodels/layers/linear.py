"""Linear models that are fitted apart from the network, and stored as layers."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scipy import sparse

from tfmodels.layers.base import Tensor, serializable
from tfmodels.layers.ngrams import KEY_BITS, KEY_RANGE

_DENSE_FROM = 8  # places in the weight matrix for each weight that is stored


class _Positions(tf.lookup.StaticHashTable):
    """TensorFlow's named table never frees its memory, and TF Serving cannot use its other kind."""

    def _destroy_resource(self) -> None:
        if tf.executing_eagerly():  # not in an export, whose signatures can outlive their model
            tf.raw_ops.DestroyResourceOp(resource=self.resource_handle)


@serializable
class NgramLinear(keras.Layer):
    """A sparse linear model over `Ngrams`, for each of several groups of domains.

    A row is the vector of `scales` of the n-grams that its group knows, normalised to length 1.
    `keys` holds `group * KEY_RANGE + hash`, sorted; `starts`, `columns` and `values` are the
    weight matrix in compressed rows, one row a key. The first key has no scale and no weights,
    and stands for every unknown n-gram.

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
        self.positions: Any = None

    def _index(self) -> None:
        """Lay the weights out for speed. They must not change after the first call."""
        with tf.init_scope():
            keys, scales = self.keys.numpy(), self.scales.numpy().astype("float32")[:, None]
            self._dense = None
            if len(keys) * self.units <= _DENSE_FROM * self.values.shape[0]:
                parts = self.values.numpy().astype("float32"), self.columns, self.starts
                weights = sparse.csr_array(tuple(map(np.array, parts)), (len(keys), self.units))
                self._dense = tf.constant(np.hstack([weights.toarray(), scales]) * scales)
            positions = tf.lookup.KeyValueTensorInitializer(keys, np.arange(len(keys)))
            self.positions = _Positions(positions, default_value=0)

    def call(self, ngrams: Tensor, domain: Tensor) -> Tensor:
        with tf.device("CPU"):
            if self.positions is None:
                self._index()
            batch, rows = tf.shape(domain, tf.int64)[0], tf.bitwise.right_shift(ngrams, KEY_BITS)
            group = tf.gather(tf.constant(self.groups, tf.int64), domain)
            from_row_to_group = (group - tf.range(batch)) * KEY_RANGE
            features = self.positions[ngrams + tf.gather(from_row_to_group, rows)]
            totals = self._sparse_totals if self._dense is None else self._dense_totals
            sums, squares = totals(rows, features, batch)
            scores = tf.math.divide_no_nan(sums, tf.sqrt(squares))
            return scores + tf.gather(tf.pad(self.bias.value, [[1, 0], [0, 0]]), group + 1)

    def _dense_totals(self, rows: Tensor, features: Tensor, batch: Tensor) -> list[Tensor]:
        """Each row's scaled weights, added up, and its squared length."""
        places, ones = tf.stack([rows, features], axis=1), tf.ones_like(rows, tf.float32)
        present = tf.SparseTensor(places, ones, [batch, self.keys.shape[0]])
        return tf.split(tf.sparse.sparse_dense_matmul(present, self._dense), [self.units, 1], 1)

    def _sparse_totals(self, rows: Tensor, features: Tensor, batch: Tensor) -> list[Tensor]:
        scales = tf.cast(tf.gather(self.scales.value, features), tf.float32)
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
        squares = tf.math.unsorted_segment_sum(scales**2, rows, batch)
        return [tf.reshape(sums, [-1, self.units]), squares[:, None]]

    def compute_output_spec(self, ngrams: Tensor, domain: Tensor) -> keras.KerasTensor:
        return keras.KerasTensor((domain.shape[0], self.units))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "units": self.units,
            "groups": self.groups,
            "features": self.keys.shape[0],
            "entries": self.values.shape[0],
        }
