"""Domain names to ids."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tfmodels.layers.base import Tensor, serializable
from tfmodels.layers.strings import StringTable


@serializable
class DomainIds(keras.Layer):
    """Numbers domains from 1, ignoring case and outer spaces.

    Any other name is 0 or, if `required`, an error.
    """

    def __init__(self, domains: Sequence[str], required: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.domains = tuple(domains)
        self.required = required
        self.supports_jit = False
        self._table = StringTable(_plain(tf.constant(self.domains, tf.string)))

    def call(self, names: Tensor) -> Tensor:
        names = tf.reshape(names, [-1])
        ids = self._table(_plain(names)) + 1
        if not self.required:
            return ids
        message = "This model needs a known domain, not:"
        check = tf.debugging.Assert(tf.reduce_all(ids > 0), [message, names[ids == 0]])
        with tf.control_dependencies([check]):
            return tf.identity(ids)

    def compute_output_spec(self, names: Tensor) -> keras.KerasTensor:
        return keras.KerasTensor(names.shape[:1], "int32")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"domains": self.domains, "required": self.required}


@serializable
class StandIns(keras.Layer):
    """Replaces each domain id `i` by `ids[i]`."""

    def __init__(self, ids: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.ids = tuple(ids)

    def call(self, domain: Tensor) -> Tensor:
        return tf.gather(tf.constant(self.ids), domain)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"ids": self.ids}


def _plain(names: Tensor) -> Tensor:
    return tf.strings.lower(tf.strings.regex_replace(names, r"^[\s\pZ]+|[\s\pZ]+$", ""), "utf-8")
