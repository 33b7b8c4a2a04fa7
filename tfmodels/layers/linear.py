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
            parts = self.values.numpy().astype("float32"), self.columns, self.starts
            weights = sparse.csr_array(tuple(map(np.array, parts)), (len(keys), self.units))
            # With many labels, only common n-grams have enough weights for a dense row.
            counts = np.diff(weights.indptr)
            dense = _DENSE_FROM * np.maximum(counts, counts.mean()) >= self.units
            dense[0] = True
            self._all_dense, scales = dense.all(), scales[dense]
            self._dense = tf.constant(np.hstack([weights[dense].toarray(), scales]) * scales)
            # A key's position is its row of `_dense`, or else minus its row of the stored matrix.
            positions = np.where(dense, np.cumsum(dense) - 1, -np.arange(len(keys)))
            self.positions = _Positions(tf.lookup.KeyValueTensorInitializer(keys, positions), 0)

    def call(self, ngrams: Tensor, domain: Tensor) -> Tensor:
        with tf.device("CPU"):
            if self.positions is None:
                self._index()
            batch, rows = tf.shape(domain, tf.int64)[0], tf.bitwise.right_shift(ngrams, KEY_BITS)
            group = tf.gather(tf.constant(self.groups, tf.int64), domain)
            from_row_to_group = (group - tf.range(batch)) * KEY_RANGE
            features = self.positions[ngrams + tf.gather(from_row_to_group, rows)]
            if self._all_dense:
                totals = self._dense_totals(rows, features, batch)
            else:
                pairs, rare = tf.stack([rows, features], axis=1), tf.cast(features < 0, tf.int32)
                dense, stored = tf.dynamic_partition(pairs, rare, 2)
                totals = self._dense_totals(dense[:, 0], dense[:, 1], batch)
                totals += self._sparse_totals(stored[:, 0], -stored[:, 1], batch)
            sums, squares = tf.split(totals, [self.units, 1], axis=1)
            scores = tf.math.divide_no_nan(sums, tf.sqrt(squares))
            return scores + tf.gather(tf.pad(self.bias.value, [[1, 0], [0, 0]]), group + 1)

    def _dense_totals(self, rows: Tensor, features: Tensor, batch: Tensor) -> Tensor:
        """Each row's scaled weights, added up, and then its squared length."""
        places, ones = tf.stack([rows, features], axis=1), tf.ones_like(rows, tf.float32)
        present = tf.SparseTensor(places, ones, [batch, self._dense.shape[0]])
        return tf.sparse.sparse_dense_matmul(present, self._dense)

    def _sparse_totals(self, rows: Tensor, features: Tensor, batch: Tensor) -> Tensor:
        scales = tf.cast(tf.gather(self.scales.value, features), tf.float32)
        starts = self.starts.value
        entries = tf.ragged.range(tf.gather(starts, features), tf.gather(starts, features + 1))
        # Not `value_rowids`, which pads every n-gram to the most weights that any has.
        steps = tf.math.bincount(tf.cast(entries.row_limits(), tf.int32))
        owners, entries = tf.cumsum(steps)[:-1], entries.values
        terms = tf.cast(tf.gather(self.values.value, entries), tf.float32)
        columns = tf.cast(tf.gather(self.columns.value, entries), tf.int64)
        sums = tf.math.unsorted_segment_sum(
            terms * tf.gather(scales, owners),
            tf.gather(rows, owners) * self.units + columns,
            batch * self.units,
        )
        squares = tf.math.unsorted_segment_sum(scales**2, rows, batch)
        return tf.concat([tf.reshape(sums, [-1, self.units]), squares[:, None]], axis=1)

    def compute_output_spec(self, ngrams: Tensor, domain: Tensor) -> keras.KerasTensor:
        return keras.KerasTensor((domain.shape[0], self.units))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "units": self.units,
            "groups": self.groups,
            "features": self.keys.shape[0],
            "entries": self.values.shape[0],
        }
