"""A block of BERT."""

import math
from typing import Any

import keras
from keras import ops

from tfmodels.layers.base import Shape, Tensor, serializable
from tfmodels.layers.heads import IMPOSSIBLE


@serializable
class EncoderBlock(keras.Layer):
    """Self-attention and a feed-forward network, each added to its input and then normalised.

    Keras's own layers give the same numbers at half the speed on a CPU. Here tokens are rows of
    one matrix, and GELU is spelt with `erf`, which lets TensorFlow fuse it into the product.
    """

    def __init__(
        self,
        heads: int,
        hidden: int,
        epsilon: float,
        dropout: float,
        attention_dropout: float,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.heads = heads
        self.hidden = hidden
        self.epsilon = epsilon
        self.dropout = keras.layers.Dropout(dropout)
        self.attention_dropout = keras.layers.Dropout(attention_dropout)

    def build(self, states_shape: Shape) -> None:
        width = states_shape[-1]

        def dense(inputs: int, units: int) -> keras.Layer:
            layer = keras.layers.Dense(units, kernel_initializer="zeros", dtype=self.dtype_policy)
            layer.build((None, inputs))
            return layer

        def normalization() -> keras.Layer:
            layer = keras.layers.LayerNormalization(epsilon=self.epsilon, dtype=self.dtype_policy)
            layer.build((None, width))
            return layer

        # In the order of a checkpoint's weights.
        self.query, self.key, self.value, self.merge = (dense(width, width) for _ in range(4))
        self.first_norm = normalization()
        self.widen, self.narrow = dense(width, self.hidden), dense(self.hidden, width)
        self.second_norm = normalization()

    def call(self, states: Tensor, present: Tensor, training: bool = False) -> Tensor:
        batch, time, width = ops.shape(states)
        x, size = ops.reshape(states, (-1, width)), width // self.heads

        def by_head(values: Tensor) -> Tensor:  # (batch, heads, time, size)
            return ops.transpose(ops.reshape(values, (batch, time, self.heads, size)), (0, 2, 1, 3))

        queries, keys = by_head(self.query(x)), by_head(self.key(x))
        penalty = ops.cast(ops.where(present, 0.0, IMPOSSIBLE), x.dtype)[:, None, None]
        scores = ops.matmul(queries, ops.transpose(keys, (0, 1, 3, 2))) * size**-0.5 + penalty
        weights = self.attention_dropout(ops.softmax(scores), training=training)
        attended = ops.transpose(ops.matmul(weights, by_head(self.value(x))), (0, 2, 1, 3))
        attended = self.merge(ops.reshape(attended, (-1, width)))
        x = self.first_norm(x + self.dropout(attended, training=training))

        wide = self.widen(x)
        wide = (ops.erf(wide * math.sqrt(0.5)) + 1.0) * 0.5 * wide
        x = self.second_norm(x + self.dropout(self.narrow(wide), training=training))
        return ops.reshape(x, (batch, time, width))

    def compute_output_shape(self, states_shape: Shape) -> Shape:
        return states_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "heads": self.heads,
            "hidden": self.hidden,
            "epsilon": self.epsilon,
            "dropout": self.dropout.rate,
            "attention_dropout": self.attention_dropout.rate,
        }
