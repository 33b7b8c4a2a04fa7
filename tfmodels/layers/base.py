"""What the layers share."""

from typing import Any

import keras
import tensorflow as tf

type Tensor = Any
type Shape = Any

serializable = keras.saving.register_keras_serializable(package="tfmodels")


def uses_cpu_kernels(layer: keras.Layer) -> bool:
    """Whether `layer` should take its TensorFlow-only route, which is for float32 on a CPU."""
    return (
        keras.config.backend() == "tensorflow"
        and layer.compute_dtype == "float32"
        and not tf.config.get_visible_devices("GPU")
    )
