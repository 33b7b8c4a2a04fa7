"""Running a model on some rows only."""

from typing import Any

import keras
import tensorflow as tf
from keras import tree

from tfmodels.layers.base import Tensor, serializable


@serializable
class OnRows(keras.Layer):
    """Runs `model` on the chosen rows. The other rows get zeros and cost nothing."""

    def __init__(self, model: keras.Model, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.model = model
        self.supports_jit = False
        self.supports_masking = True
        self.built = True

    def call(self, inputs: Tensor, chosen: Tensor, training: bool = False) -> Tensor:
        rows, batch = tf.where(chosen), tf.shape(chosen, tf.int64)[0]
        spec = self.compute_output_spec(inputs, chosen)

        def run() -> Tensor:
            # Not `tf.gather`, whose sparse gradients are slow to add up over many branches.
            sides = tf.cast(chosen, tf.int32)
            gathered = tree.map_structure(lambda x: tf.dynamic_partition(x, sides, 2)[1], inputs)
            if tf.is_tensor(gathered) and gathered.dtype == tf.string:  # repeated pictures
                distinct, positions = tf.unique(gathered)
                outputs = tf.gather(self.model(distinct, training=training), positions)
            else:
                outputs = self.model(gathered, training=training)
            return tree.map_structure(scattered, outputs, spec)

        def scattered(values: Tensor, like: keras.KerasTensor) -> Tensor:
            return tf.scatter_nd(rows, tf.cast(values, like.dtype), [batch, *like.shape[1:]])

        def zeros() -> Tensor:
            return tree.map_structure(lambda x: tf.zeros([batch, *x.shape[1:]], x.dtype), spec)

        return tf.cond(tf.size(rows) > 0, run, zeros)

    def compute_mask(self, *args: Any) -> None:
        return None

    def compute_output_spec(self, inputs: Tensor, chosen: Tensor, training: bool = False) -> Tensor:
        return tree.map_structure(lambda x: keras.KerasTensor(x.shape, x.dtype), self.model.output)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"model": keras.saving.serialize_keras_object(self.model)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> OnRows:
        return cls(**config | {"model": keras.saving.deserialize_keras_object(config["model"])})


@serializable
class TrimPadding(keras.Layer):
    """Drops the columns of token ids that are padding in every row."""

    def call(self, tokens: Tensor) -> Tensor:
        return tokens[:, : tf.reduce_max(tf.math.count_nonzero(tokens, axis=1))]

    def compute_output_spec(self, tokens: Tensor) -> keras.KerasTensor:
        return keras.KerasTensor(tokens.shape, tokens.dtype)
