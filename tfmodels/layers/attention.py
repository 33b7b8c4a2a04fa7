"""The attention of which co-attention is two."""

from typing import Any

import keras
from keras import ops

from tfmodels.layers.base import Shape, Tensor, serializable


@serializable
class GuidedAttention(keras.Layer):
    """For each query, a mean of `values` weighted by `softmax(w · tanh(A value + B query + b))`.

    The two terms are added inside the tanh. Concatenated, the query would cancel in the softmax.
    Returns the means (batch, queries, width) and the weights (batch, queries, values).
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.from_value = keras.layers.Dense(units, use_bias=False, dtype=self.dtype_policy)
        self.from_query = keras.layers.Dense(units, dtype=self.dtype_policy)
        self.score = keras.layers.Dense(1, use_bias=False, dtype=self.dtype_policy)

    def build(self, queries_shape: Shape, values_shape: Shape) -> None:
        self.from_value.build(values_shape)
        self.from_query.build(queries_shape)
        self.score.build((None, self.units))

    def call(self, queries: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        pairs = ops.tanh(self.from_value(values)[:, None] + self.from_query(queries)[:, :, None])
        scores = self.score(ops.reshape(pairs, (-1, self.units)))
        weights = ops.softmax(ops.reshape(scores, (-1, queries.shape[1], values.shape[1])))
        return ops.matmul(weights, values), weights

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units}
