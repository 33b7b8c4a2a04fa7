"""An LSTM's arithmetic on a CPU, from and to tensors of shape (batch, time, width)."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from tfmodels.layers.base import Tensor

_LARGE_BATCH = 32

# For each direction: the kernel, the recurrent kernel and the bias.
type Weights = Sequence[Sequence[Tensor]]


class Order(NamedTuple):
    """How one direction reads: flat positions that turn rows into steps, and back."""

    to_steps: Tensor  # (time, batch)
    to_rows: Tensor  # (batch, time)


def learn(inputs: Tensor, weights: Weights, orders: Sequence[Order]) -> Tensor:
    """The directions' states, side by side, by the route with the cheapest gradient."""
    states = []
    for (*kernels, bias), (to_steps, to_rows) in zip(weights, orders, strict=True):
        steps = _trainable(_permuted(inputs, to_steps, to_rows), tf.concat(kernels, 0), bias)
        states.append(_permuted(steps, to_rows, to_steps))
    return tf.concat(states, axis=-1)


def infer(inputs: Tensor, weights: Weights, orders: Sequence[Order]) -> Tensor:
    """The same states, by the cheapest route."""

    def fused() -> list[Tensor]:
        return [
            _fused(_gathered(inputs, order.to_steps), tf.concat(kernels, 0), bias).h
            for (*kernels, bias), order in zip(weights, orders, strict=True)
        ]

    def looped() -> list[Tensor]:
        vectors, ids = _distinct(inputs)
        return [
            _looped(vectors, tf.gather(ids, order.to_steps), *each)
            for each, order in zip(weights, orders, strict=True)
        ]

    # The loop's own gradient would credit all of a word's uses to one of them.
    @tf.custom_gradient
    def states(*sources: Tensor) -> tuple[Tensor, Callable]:
        def gradient(d_states: Tensor) -> list[Tensor]:
            with tf.GradientTape() as tape:
                tape.watch(sources)
                learnt = learn(sources[0], tf.nest.pack_sequence_as(weights, sources[1:]), orders)
            return tape.gradient(learnt, sources, tf.convert_to_tensor(d_states))

        # The fused kernel stores every gate, which in a large batch costs more than a loop does.
        steps = tf.cond(tf.shape(inputs)[0] >= _LARGE_BATCH, looped, fused)
        rows = [_gathered(x, order.to_rows) for x, order in zip(steps, orders, strict=True)]
        return tf.concat(rows, axis=-1), gradient

    return states(*tf.nest.flatten((inputs, weights)))


def _distinct(inputs: Tensor) -> tuple[Tensor, Tensor]:
    """The different vectors among `inputs`, and for each flat position, which it holds."""
    flat = tf.reshape(inputs, [-1, inputs.shape[-1]])
    hashes, ids = tf.unique(tf.bitcast(tf.fingerprint(flat), tf.int64))
    first = tf.math.unsorted_segment_min(tf.range(tf.size(ids)), ids, tf.size(hashes))
    return tf.gather(flat, first), ids


def _looped(
    vectors: Tensor, ids: Tensor, kernel: Tensor, recurrent: Tensor, bias: Tensor
) -> Tensor:
    """Reads `vectors[ids]`. Words repeat, so each meets the kernel once for the whole batch."""
    parts = zip(*(tf.split(x, 4, axis=-1) for x in (kernel, recurrent, bias)), strict=True)
    gates = [(tf.nn.bias_add(vectors @ w, b), u) for w, u, b in parts]
    length, batch = tf.shape(ids)[0], tf.shape(ids)[1]

    def step(time: Tensor, state: Tensor, cell: Tensor, states: Any) -> tuple:
        read = ids[time]
        admit, forget, candidate, emit = (tf.gather(x, read) + state @ u for x, u in gates)
        cell = tf.sigmoid(forget) * cell + tf.sigmoid(admit) * tf.tanh(candidate)
        state = tf.sigmoid(emit) * tf.tanh(cell)
        return time + 1, state, cell, states.write(time, state)

    zeros = tf.zeros([batch, recurrent.shape[0]])
    start = (0, zeros, zeros, tf.TensorArray(tf.float32, length))
    return tf.while_loop(lambda time, *_: time < length, step, start)[-1].stack()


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
