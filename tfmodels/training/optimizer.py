"""Adam for networks that are mostly embedding."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tfmodels.layers.base import Tensor


class LazyAdam(keras.optimizers.Adam):
    """Adam that updates only the rows of an embedding that a batch has touched.

    Keras's own decays every row at every step, and squares a repeated token's gradients before
    it adds them up.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._factors: dict[Any, float] = {}

    def scale_rate(self, variables: Sequence[keras.Variable], factor: float) -> None:
        """Let `variables` learn at `factor` times the rate. Call it before the first step."""
        self._factors.update({self._var_key(variable): factor for variable in variables})

    def update_step(self, gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
        learning_rate = learning_rate * self._factors.get(self._var_key(variable), 1.0)
        if self.amsgrad:
            super().update_step(gradient, variable, learning_rate)
            return
        index = self._get_variable_index(variable)
        momentums, velocities = self._momentums[index].value, self._velocities[index].value
        step = tf.cast(self.iterations + 1, variable.dtype)
        decays = self.beta_1**step, self.beta_2**step
        if not isinstance(gradient, tf.IndexedSlices):  # Keras's arithmetic, in one kernel
            tf.raw_ops.ResourceApplyAdam(
                var=variable.handle,
                m=momentums.handle,
                v=velocities.handle,
                beta1_power=decays[0],
                beta2_power=decays[1],
                lr=learning_rate,
                beta1=self.beta_1,
                beta2=self.beta_2,
                epsilon=self.epsilon,
                grad=gradient,
            )
            return

        rows, positions = tf.unique(gradient.indices)
        summed = tf.math.unsorted_segment_sum(gradient.values, positions, tf.size(rows))

        def moved(average: tf.Variable, towards: Tensor, beta: float) -> Tensor:
            values = beta * tf.gather(average, rows) + (1 - beta) * towards
            self.assign(average, tf.IndexedSlices(values, rows))
            return values

        momentum = moved(momentums, summed, self.beta_1)
        velocity = moved(velocities, summed * summed, self.beta_2)
        rate = learning_rate * tf.sqrt(1 - decays[1]) / (1 - decays[0])
        change = rate * momentum / (tf.sqrt(velocity) + self.epsilon)
        self.assign_sub(variable, tf.IndexedSlices(change, rows))
