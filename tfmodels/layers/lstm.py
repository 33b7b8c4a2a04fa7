"""The recurrent part of the trunk."""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

from tfmodels.layers.base import Shape, Tensor, serializable, uses_cpu_kernels
from tfmodels.layers.recurrence import Order, infer, learn


@serializable
class BiLSTM(keras.Layer):
    """Every state of an LSTM in each direction, or forwards only if not `bidirectional`.

    Rows must be padded on the right and not be empty, as cuDNN also demands. States at padded
    positions mean nothing. On a CPU a fused kernel runs on the weights of Keras's own layer.
    """

    def __init__(self, units: int, bidirectional: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.bidirectional = bidirectional
        self.supports_jit = False
        self.supports_masking = True
        policy = self.dtype_policy
        lstm = keras.layers.LSTM(units, return_sequences=True, dtype=policy)
        self.stock = keras.layers.Bidirectional(lstm, dtype=policy) if bidirectional else lstm
        for layer in self.stock._flatten_layers():  # or Keras warns that the mask ends there
            layer.supports_masking = True

    def build(self, input_shape: Shape) -> None:
        self.stock.build(input_shape)

    def call(self, inputs: Tensor, mask: Tensor, training: bool = False) -> Tensor:
        if not uses_cpu_kernels(self):
            return self.stock(inputs, mask=mask, training=training)

        lstms = [self.stock]
        if self.bidirectional:
            lstms = [self.stock.forward_layer, self.stock.backward_layer]
        variables = [(x.cell.kernel, x.cell.recurrent_kernel, x.cell.bias) for x in lstms]
        weights = keras.tree.map_structure(tf.convert_to_tensor, variables)

        batch, time = tf.shape(inputs)[0], tf.shape(inputs)[1]
        row, step = tf.range(batch)[:, None], tf.range(time)[None]
        lengths = tf.reduce_sum(tf.cast(mask, tf.int32), axis=1, keepdims=True)
        positions = [step, tf.where(step < lengths, lengths - 1 - step, step)][: len(lstms)]
        orders = [Order(tf.transpose(row * time + at), at * batch + row) for at in positions]
        return (learn if training else infer)(inputs, weights, orders)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return self.stock.compute_output_shape(input_shape)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units, "bidirectional": self.bidirectional}


@serializable
class LastState(keras.Layer):
    """Of `BiLSTM`'s states, the one with which each direction ends."""

    def __init__(self, bidirectional: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.bidirectional = bidirectional
        self.supports_masking = True

    def call(self, states: Tensor, present: Tensor) -> Tensor:
        ends = ops.sum(ops.cast(present, "int32"), axis=1) - 1
        last = ops.take_along_axis(states, ends[:, None, None], axis=1)[:, 0]
        if not self.bidirectional:
            return last
        units = states.shape[-1] // 2
        return ops.concatenate([last[:, :units], states[:, 0, units:]], axis=-1)

    def compute_mask(self, *args: Any) -> None:
        return None

    def compute_output_shape(self, states_shape: Shape) -> Shape:
        return (states_shape[0], states_shape[-1])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"bidirectional": self.bidirectional}
