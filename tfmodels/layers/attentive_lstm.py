"""An LSTM that looks at another's states before each step."""

from typing import Any

import keras
from keras import ops

from tfmodels.layers.base import Shape, Tensor, serializable
from tfmodels.layers.heads import IMPOSSIBLE


@serializable
class AttentiveLSTM(keras.Layer):
    """The last state of `h_t = LSTM([x_t; r_t])`.

    `r_t` is the mean of the `states` `s`, weighted by `softmax(u · tanh(W [x_t; h_(t-1); s]))`.
    `attention` is the width inside that tanh, which is computed for every pair of positions.
    """

    def __init__(self, units: int, attention: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.attention = attention or units
        self.supports_masking = True
        policy = self.dtype_policy
        self.from_state = keras.layers.Dense(self.attention, use_bias=False, dtype=policy)
        self.from_query = keras.layers.Dense(self.attention, dtype=policy)
        self.score = keras.layers.Dense(1, use_bias=False, dtype=policy)
        self.cell = keras.layers.LSTMCell(units, dtype=policy)

    def build(self, inputs_shape: Shape, states_shape: Shape) -> None:
        self.from_state.build(states_shape)
        self.from_query.build((None, inputs_shape[-1] + self.units))
        self.score.build((None, self.attention))
        self.cell.build((None, inputs_shape[-1] + states_shape[-1]))

    def call(self, inputs: Tensor, states: Tensor, present: Tensor) -> Tensor:
        keys = self.from_state(states)

        def step(time: Tensor, carry: list[Tensor]) -> list[Tensor]:
            x = inputs[:, time]
            query = self.from_query(ops.concatenate([x, carry[0]], axis=-1))
            scores = self.score(ops.tanh(keys + query[:, None]))[:, :, 0]
            weights = ops.softmax(ops.where(present, scores, ops.cast(IMPOSSIBLE, scores.dtype)))
            read = ops.squeeze(ops.matmul(weights[:, None], states), 1)
            _, updated = self.cell(ops.concatenate([x, read], axis=-1), carry)
            real = present[:, time][:, None]
            return [ops.where(real, new, old) for new, old in zip(updated, carry, strict=True)]

        zeros = ops.zeros((ops.shape(keys)[0], self.units), keys.dtype)
        return ops.fori_loop(0, ops.shape(inputs)[1], step, [zeros, zeros])[0]

    def compute_mask(self, *args: Any) -> None:
        return None

    def compute_output_shape(self, inputs_shape: Shape) -> Shape:
        return (inputs_shape[0], self.units)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units, "attention": self.attention}
