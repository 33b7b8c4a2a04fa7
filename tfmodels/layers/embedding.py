"""An embedding that suits sparse updates."""

import keras
import tensorflow as tf
from keras import ops

from tfmodels.layers.base import Tensor, serializable


@serializable
class Embedding(keras.layers.Embedding):
    """Keras's layer, reading only the rows that it needs.

    Keras reads the table and then picks rows. Once single rows have been updated, as by `LazyAdam`,
    TensorFlow copies the whole table at each such read.
    """

    def call(self, inputs: Tensor) -> Tensor:
        if keras.config.backend() != "tensorflow" or self.lora_enabled:
            return super().call(inputs)
        return ops.cast(tf.gather(self.embeddings.value, inputs), self.compute_dtype)
