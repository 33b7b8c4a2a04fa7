"""Running a model on some rows only."""

from typing import Any

import keras
import tensorflow as tf

from tfmodels.layers.base import Tensor, serializable


@serializable
class OnRows(keras.Layer):
    """Runs `model` on the chosen rows. The other rows get zeros and cost nothing."""

    def __init__(self, model: keras.Model, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.model = model
        self.supports_jit = False
        self.built = True

    def call(self, inputs: Tensor, chosen: Tensor, training: bool = False) -> Tensor:
        rows = tf.where(chosen)
        shape = [tf.shape(chosen, tf.int64)[0], *self.model.output_shape[1:]]

        def run() -> Tensor:
            gathered = keras.tree.map_structure(lambda x: tf.gather(x, rows[:, 0]), inputs)
            return tf.scatter_nd(rows, self.model(gathered, training=training), shape)

        return tf.cond(tf.size(rows) > 0, run, lambda: tf.zeros(shape, self.model.output.dtype))

    def compute_output_spec(self, inputs: Tensor, chosen: Tensor) -> keras.KerasTensor:
        return keras.KerasTensor(self.model.output_shape, self.model.output.dtype)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"model": keras.saving.serialize_keras_object(self.model)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "OnRows":
        return cls(**config | {"model": keras.saving.deserialize_keras_object(config["model"])})
