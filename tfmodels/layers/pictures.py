"""Pictures inside the graph."""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

from tfmodels.layers.base import Shape, Tensor, serializable

_MOST_ELONGATED = 2.0


@serializable
class DecodePicture(keras.Layer):
    """PNG bytes from `read_picture` to (batch, size, size, 3) in [0, 1], centred on white.

    Shapes keep their proportions, since a square is not a rectangle. Only a picture more than
    twice as long as it is wide is squeezed, as it would otherwise become a thin strip.
    """

    def __init__(self, size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.size = size
        self.supports_jit = False

    def call(self, pictures: Tensor) -> Tensor:
        square = tf.TensorSpec((self.size, self.size, 3))
        return tf.map_fn(self.decode, pictures, fn_output_signature=square)

    def decode(self, picture: Tensor) -> Tensor:
        ink = 255 - tf.io.decode_png(picture, channels=3)  # so that padding with 0 is white
        sides = tf.cast(tf.shape(ink)[:2], tf.float32)
        sides = self.size * tf.maximum(sides / tf.reduce_max(sides), 1 / _MOST_ELONGATED)
        ink = tf.image.resize(ink, tf.cast(tf.round(sides), tf.int32), antialias=True)
        return 1 - tf.image.resize_with_crop_or_pad(ink, self.size, self.size) / 255

    def compute_output_spec(self, pictures: Tensor) -> keras.KerasTensor:
        return keras.KerasTensor((pictures.shape[0], self.size, self.size, 3))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"size": self.size}


@serializable
class HasPicture(keras.Layer):
    """Whether each row has a picture: its bytes are not `""`, or its features not all zero."""

    def call(self, pictures: Tensor) -> Tensor:
        if keras.backend.standardize_dtype(pictures.dtype) == "string":
            return pictures != ""
        return ops.max(pictures, axis=(1, 2)) > 0

    def compute_output_spec(self, pictures: Shape) -> keras.KerasTensor:
        return keras.KerasTensor(pictures.shape[:1], "bool")
