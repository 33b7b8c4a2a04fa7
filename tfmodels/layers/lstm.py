"""The recurrent part of the trunk."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from tfmodels.layers.base import Shape, Tensor, serializable, uses_cpu_kernels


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

    def build(self, input_shape: Shape) -> None:
        self.stock.build(input_shape)

    def call(self, inputs: Tensor, mask: Tensor, training: bool = False) -> Tensor:
        if not uses_cpu_kernels(self):
            return self.stock(inputs, mask=mask, training=training)

        def run(lstm: keras.layers.LSTM, steps: Tensor) -> Tensor:
            weights = tf.concat([lstm.cell.kernel, lstm.cell.recurrent_kernel], axis=0)
            bias = tf.convert_to_tensor(lstm.cell.bias)
            return _trainable(steps, weights, bias) if training else _fused(steps, weights, bias).h

        def reverse(steps: Tensor) -> Tensor:
            lengths = tf.reduce_sum(tf.cast(mask, tf.int32), axis=1)
            return tf.reverse_sequence(steps, lengths, seq_axis=0, batch_axis=1)

        steps = tf.transpose(inputs, [1, 0, 2])  # (time, batch, width)
        if self.bidirectional:
            backwards = reverse(run(self.stock.backward_layer, reverse(steps)))
            states = tf.concat([run(self.stock.forward_layer, steps), backwards], axis=-1)
        else:
            states = run(self.stock, steps)
        return tf.transpose(states, [1, 0, 2])

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return self.stock.compute_output_shape(input_shape)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units, "bidirectional": self.bidirectional}


def _fused(steps: Tensor, weights: Tensor, bias: Tensor) -> Any:
    units = bias.shape[0] // 4
    state, peephole = tf.zeros([tf.shape(steps)[1], units]), tf.zeros([units])
    return tf.raw_ops.BlockLSTMV2(
        seq_len_max=tf.shape(steps, tf.int64)[0],
        x=steps,
        cs_prev=state,
        h_prev=state,
        w=weights,
        wci=peephole,
        wcf=peephole,
        wco=peephole,
        b=bias,
    )


@tf.custom_gradient
def _trainable(steps: Tensor, weights: Tensor, bias: Tensor) -> tuple[Tensor, Callable]:
    """`_fused`, with a backward pass that loops over the recurrence alone.

    TensorFlow's own also multiplies out the weights' and inputs' gradients at every step, in
    products too small to be efficient. Here each of those is one product after the loop.
    """
    admit, cell, forget, emit, candidate, squashed, states = _fused(steps, weights, bias)
    width = steps.shape[-1]

    def previous(sequence: Tensor) -> Tensor:
        return tf.concat([tf.zeros_like(sequence[:1]), sequence[:-1]], axis=0)

    def gradient(d_states: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        sigmoid, tanh = tf.raw_ops.SigmoidGrad, tf.raw_ops.TanhGrad
        cell_slopes = tanh(y=squashed, dy=emit)
        gate_slopes = tf.concat(
            [
                sigmoid(y=admit, dy=candidate),
                sigmoid(y=forget, dy=previous(cell)),
                tanh(y=candidate, dy=admit),
                sigmoid(y=emit, dy=squashed),
            ],
            axis=-1,
        )
        recurrent = tf.transpose(weights[width:])

        def step(later: tuple[Tensor, ...], now: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
            (d_gates, d_cell), (d_state, cell_slope, gate_slope, kept) = later, now
            d_state += d_gates @ recurrent
            d_cell += d_state * cell_slope
            return tf.concat([d_cell, d_cell, d_cell, d_state], -1) * gate_slope, d_cell * kept

        sequences = (tf.convert_to_tensor(d_states), cell_slopes, gate_slopes, forget)
        after_end = (tf.zeros_like(gate_slopes[0]), tf.zeros_like(cell[0]))
        d_gates, _ = tf.scan(step, sequences, after_end, reverse=True)

        d_gates = tf.reshape(d_gates, [-1, weights.shape[1]])
        read = tf.reshape(tf.concat([steps, previous(states)], -1), [-1, weights.shape[0]])
        return (
            tf.reshape(tf.matmul(d_gates, weights[:width], transpose_b=True), tf.shape(steps)),
            tf.matmul(read, d_gates, transpose_a=True),
            tf.reduce_sum(d_gates, axis=0),
        )

    return states, gradient
