"""From a sequence to one vector."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf
from keras import ops

from tfmodels.layers.base import Shape, Tensor, serializable, uses_cpu_kernels


@serializable
class ConvMaxPool(keras.Layer):
    """Parallel convolutions with ReLU, each reduced to its maximum over the unmasked positions.

    The result has shape (batch, windows * filters), and does not depend on the padding.
    """

    def __init__(self, windows: Sequence[int], filters: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.windows = tuple(windows)
        self.filters = filters
        self.supports_jit = False
        self.supports_masking = True
        self.convolutions = [
            keras.layers.Conv1D(filters, window, padding="same", dtype=self.dtype_policy)
            for window in self.windows
        ]

    def build(self, input_shape: Shape) -> None:
        for convolution in self.convolutions:
            convolution.build(input_shape)

    def call(self, inputs: Tensor, mask: Tensor, training: bool = False) -> Tensor:
        present = ops.cast(mask, inputs.dtype)[:, :, None]
        inputs = inputs * present
        if not uses_cpu_kernels(self):
            peaks = [ops.max(ops.relu(conv(inputs)) * present, 1) for conv in self.convolutions]
            return ops.concatenate(peaks, axis=-1)
        # The bias and the ReLU come after the maximum, where there is far less to apply them to.
        kernels = [tf.convert_to_tensor(conv.kernel) for conv in self.convolutions]
        bias = tf.concat([conv.bias for conv in self.convolutions], axis=0)
        penalty = (present - 1) * 1e30
        if training:
            return tf.nn.relu(_sparse_peaks(inputs, penalty, kernels) + bias)
        return tf.nn.relu(_highest(_responses(inputs, penalty, kernels)) + bias)

    def compute_mask(self, inputs: Tensor, mask: Tensor) -> None:
        return None

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], len(self.windows) * self.filters)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"windows": self.windows, "filters": self.filters}


def _responses(inputs: Tensor, penalty: Tensor, kernels: list[Tensor]) -> list[Tensor]:
    return [tf.nn.conv1d(inputs, kernel, 1, "SAME") + penalty for kernel in kernels]


def _highest(responses: list[Tensor]) -> Tensor:
    return tf.concat([tf.reduce_max(each, axis=1) for each in responses], axis=1)


def _sparse_peaks(inputs: Tensor, penalty: Tensor, kernels: list[Tensor]) -> Tensor:
    """Each filter's maximum over time, with a gradient that visits only where that was."""
    windows = [kernel.shape[0] for kernel in kernels]
    _, width, filters = kernels[0].shape
    # A tap is one filter's weights for one position in its window.
    owners = [(i, k) for i, window in enumerate(windows) for k in range(window)]
    tap_filter = tf.constant([i * filters + f for i, _ in owners for f in range(filters)])
    tap_offset = tf.repeat([k - (windows[i] - 1) // 2 for i, k in owners], filters)

    @tf.custom_gradient
    def peaks(inputs: Tensor, stacked: Tensor) -> tuple[Tensor, Callable]:
        responses = _responses(inputs, penalty, tf.split(stacked, windows))

        def gradient(d_peaks: Tensor) -> tuple[Tensor, Tensor]:
            batch, time = tf.shape(inputs)[0], tf.shape(inputs)[1]
            best = tf.concat([tf.argmax(each, 1, tf.int32) for each in responses], axis=1)
            read_at = tf.gather(best, tap_filter, axis=1) + tap_offset  # (batch, taps)
            d_taps = tf.gather(d_peaks, tap_filter, axis=1)
            live = tf.where((d_taps != 0) & (read_at >= 0) & (read_at < time))
            read_at = tf.cast(tf.gather_nd(read_at, live), tf.int64)
            routes = tf.SparseTensor(  # (batch * time, taps)
                tf.stack([live[:, 0] * tf.cast(time, tf.int64) + read_at, live[:, 1]], axis=1),
                tf.gather_nd(d_taps, live),
                tf.cast([batch * time, tf.size(tap_filter)], tf.int64),
            )
            taps = tf.reshape(tf.transpose(stacked, [0, 2, 1]), [-1, width])
            flat = tf.reshape(inputs, [-1, width])
            d_inputs = tf.sparse.sparse_dense_matmul(routes, taps)
            d_stacked = tf.sparse.sparse_dense_matmul(routes, flat, adjoint_a=True)
            return (
                tf.reshape(d_inputs, tf.shape(inputs)),
                tf.transpose(tf.reshape(d_stacked, [-1, filters, width]), [0, 2, 1]),
            )

        return _highest(responses), gradient

    return peaks(inputs, tf.concat(kernels, axis=0))
