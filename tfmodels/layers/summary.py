"""What the linear members read of a frozen network."""

from typing import Any

import keras
import numpy as np
from keras import ops

from tfmodels.layers.base import Shape, Tensor, serializable


@serializable
class Summary(keras.Layer):
    """The mean of the states, standardised, as random Fourier features.

    A linear model on these is close to one with a Gaussian kernel, which is clearly more accurate
    on BERT and VGG16, and yet no training row's vector has to be kept in the file.

    Args:
        frequencies: Half the width of the output.
        root: Whether to take square roots first, which tames the rare large values of a ReLU.
    """

    def __init__(self, frequencies: int, root: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.frequencies = frequencies
        self.root = root

    def build(self, states_shape: Shape) -> None:
        width, normal = states_shape[-1], keras.initializers.RandomNormal(stddev=1.0)
        self.centre = self.add_weight((width,), "zeros", trainable=False, name="centre")
        self.scale = self.add_weight((width,), "ones", trainable=False, name="scale")
        self.waves = self.add_weight(
            (width, self.frequencies), normal, trainable=False, name="waves"
        )

    def adapt(self, means: np.ndarray) -> None:
        """Standardise for `means`, of shape (rows, width)."""
        self.build(means.shape)
        values = np.sqrt(means) if self.root else means
        variance = values.var(axis=0)
        self.centre.assign(values.mean(axis=0))
        # With the mean variance added, a feature that hardly ever varies is not blown up.
        self.scale.assign(1 / np.sqrt(variance + variance.mean() + 1e-8))

    def call(self, states: Tensor, present: Tensor = None) -> Tensor:
        if present is None:
            means = ops.mean(states, axis=1)
        else:
            weights = ops.cast(present, states.dtype)[:, :, None]
            means = ops.sum(states * weights, axis=1) / ops.sum(weights, axis=1)
        values = ops.sqrt(means) if self.root else means
        phases = ops.normalize((values - self.centre) * self.scale) @ self.waves
        return ops.concatenate([ops.cos(phases), ops.sin(phases)], axis=-1) / self.frequencies**0.5

    def compute_output_shape(self, states_shape: Shape) -> Shape:
        return (states_shape[0], 2 * self.frequencies)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"frequencies": self.frequencies, "root": self.root}
