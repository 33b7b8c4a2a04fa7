"""The two losses that keep shared features apart from each domain's own."""

from typing import Any

import keras
from keras import ops

from tfmodels.layers.base import Shape, Tensor, serializable


@serializable
class SharedPrivate(keras.Layer):
    """Concatenates `shared` and `private` features. In training it adds two losses.

    Args:
        domains: Their number.
        adversarial: The weight of a discriminator's loss. It learns to tell the domain from the
            shared features, which get its gradient reversed.
        orthogonality: The weight of the squared Frobenius norm of `sharedᵀ private / rows`. Rows
            are scaled to length 1, so that shrinking them is no way out. Without the division
            this loss grows with the square of the batch size, and drowns the tasks' own.
    """

    def __init__(
        self, domains: int, adversarial: float, orthogonality: float, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.domains = domains
        self.adversarial = adversarial
        self.orthogonality = orthogonality

    def build(self, shared_shape: Shape) -> None:
        if self.domains and self.adversarial:
            self.discriminator = keras.layers.Dense(self.domains + 1, dtype=self.dtype_policy)
            self.discriminator.build(shared_shape)

    def call(
        self, shared: Tensor, private: Tensor, domain: Tensor = None, training: bool = False
    ) -> Tensor:
        if training and self.domains and self.adversarial:
            logits = ops.cast(self.discriminator(2 * ops.stop_gradient(shared) - shared), "float32")
            losses = ops.sparse_categorical_crossentropy(domain, logits, from_logits=True)
            self.add_loss(self.adversarial * ops.mean(losses))
        if training and self.orthogonality:
            s, h = (ops.normalize(ops.cast(x, "float32")) for x in (shared, private))
            overlap = ops.transpose(s) @ h / ops.cast(ops.shape(s)[0], "float32")
            self.add_loss(self.orthogonality * ops.sum(ops.square(overlap)))
        return ops.concatenate([shared, private], axis=-1)

    def compute_output_shape(self, shared_shape: Shape, private_shape: Shape) -> Shape:
        return (shared_shape[0], shared_shape[1] + private_shape[1])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "domains": self.domains,
            "adversarial": self.adversarial,
            "orthogonality": self.orthogonality,
        }
