"""The recurrent part of the trunk."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf
from keras import ops

from tfmodels.layers.base import Shape, Tensor, serializable, uses_cpu_kernels

_LARGE_BATCH = 32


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

        batch, time = tf.shape(inputs)[0], tf.shape(inputs)[1]
        row, step = tf.range(batch)[:, None], tf.range(time)[None]

        def run(lstm: keras.layers.LSTM, read_at: Tensor) -> Tensor:
            """The states of `lstm`, which reads position `read_at[row, step]` at each step."""
            to_steps, to_rows = tf.transpose(row * time + read_at), read_at * batch + row
            steps = rearranged(inputs, to_steps, to_rows)  # (time, batch, width)
            weights = tf.concat([lstm.cell.kernel, lstm.cell.recurrent_kernel], axis=0)
            bias = tf.convert_to_tensor(lstm.cell.bias)
            states = (_trainable if training else _states)(steps, weights, bias)
            return rearranged(states, to_rows, to_steps)

        def rearranged(vectors: Tensor, order: Tensor, inverse: Tensor) -> Tensor:
            return _permuted(vectors, order, inverse) if training else _gathered(vectors, order)

        if not self.bidirectional:
            return run(self.stock, step)
        lengths = tf.reduce_sum(tf.cast(mask, tf.int32), axis=1, keepdims=True)
        backwards = run(
            self.stock.backward_layer, tf.where(step < lengths, lengths - 1 - step, step)
        )
        return tf.concat([run(self.stock.forward_layer, step), backwards], axis=-1)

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


def _gathered(vectors: Tensor, order: Tensor) -> Tensor:
    """Transposes and reverses in one copy, several times as fast as the two operations."""
    return tf.gather(tf.reshape(vectors, [-1, vectors.shape[-1]]), order)


def _permuted(vectors: Tensor, order: Tensor, inverse: Tensor) -> Tensor:
    """`_gathered`, whose gradient is then a gather too, rather than a scatter."""

    @tf.custom_gradient
    def permute(vectors: Tensor) -> tuple[Tensor, Callable]:
        permuted = _gathered(vectors, order)
        return permuted, lambda gradient: _gathered(
            tf.ensure_shape(gradient, permuted.shape), inverse
        )

    return permute(vectors)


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


def _states(steps: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
    """The fused kernel stores every gate, which in a large batch costs more than a loop does."""
    length, batch = tf.shape(steps)[0], tf.shape(steps)[1]

    def looped() -> Tensor:
        gates = list(zip(tf.split(weights, 4, axis=1), tf.split(bias, 4), strict=True))

        def step(time: Tensor, state: Tensor, cell: Tensor, states: Any) -> tuple:
            read = tf.concat([steps[time], state], axis=1)
            admit, forget, candidate, emit = (tf.nn.bias_add(read @ w, b) for w, b in gates)
            cell = tf.sigmoid(forget) * cell + tf.sigmoid(admit) * tf.tanh(candidate)
            state = tf.sigmoid(emit) * tf.tanh(cell)
            return time + 1, state, cell, states.write(time, state)

        zeros = tf.zeros([batch, bias.shape[0] // 4])
        start = (0, zeros, zeros, tf.TensorArray(tf.float32, length))
        return tf.while_loop(lambda time, *_: time < length, step, start)[-1].stack()

    return tf.cond(batch >= _LARGE_BATCH, looped, lambda: _fused(steps, weights, bias).h)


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
        d_states, units = tf.convert_to_tensor(d_states), cell.shape[-1]
        cell_slopes, emit_slopes = tanh(y=squashed, dy=emit), sigmoid(y=emit, dy=squashed)
        inner_slopes = tf.concat(  # of the three gates that make the cell
            [
                sigmoid(y=admit, dy=candidate),
                sigmoid(y=forget, dy=previous(cell)),
                tanh(y=candidate, dy=admit),
            ],
            axis=-1,
        )
        from_inner, from_emit = tf.split(tf.transpose(weights[width:]), [3 * units, units])

        # Neither `tf.scan` nor `tf.concat`: they wake other threads for each step's tiny copies.
        def step(time: Tensor, d_state: Tensor, d_cell: Tensor, inner: Any, outer: Any) -> tuple:
            d_state += d_states[time]
            d_cell += d_state * cell_slopes[time]
            d_inner = tf.tile(d_cell, [1, 3]) * inner_slopes[time]
            d_emit = d_state * emit_slopes[time]
            earlier = (time - 1, d_inner @ from_inner + d_emit @ from_emit, d_cell * forget[time])
            return *earlier, inner.write(time, d_inner), outer.write(time, d_emit)

        length, zeros = tf.shape(steps)[0], tf.zeros_like(cell[0])
        start = (length - 1, zeros, zeros, *(tf.TensorArray(tf.float32, length) for _ in range(2)))
        *_, inner, outer = tf.while_loop(lambda time, *_: time >= 0, step, start)

        d_gates = tf.reshape(tf.concat([inner.stack(), outer.stack()], -1), [-1, 4 * units])
        read = tf.reshape(tf.concat([steps, previous(states)], -1), [-1, weights.shape[0]])
        return (
            tf.reshape(tf.matmul(d_gates, weights[:width], transpose_b=True), tf.shape(steps)),
            tf.matmul(read, d_gates, transpose_a=True),
            tf.reduce_sum(d_gates, axis=0),
        )

    return states, gradient
