"""Output layers. They give logits, and are meant to run in float32."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from tfmodels.layers.base import Shape, Tensor, serializable

# The logit of a label that a row cannot get. Its exponential is exactly zero.
IMPOSSIBLE = -1e4

_OWN_SCALE = 0.3  # so that what domains have in common is learnt first
_MOST_OWN_WEIGHTS = 1_000_000
_FEW_HEADS, _LARGE_HEAD = 24, 5_000


@serializable
class DomainHeads(keras.Layer):
    """A linear head for every domain, of which each row meets only its own.

    With `shared`, a head is a common part plus a small part of its own, and the common part
    answers for domain 0. Where the own parts would be large, they read a narrow projection of
    the features. Without `shared`, heads are independent, and their mean answers for domain 0.

    Args:
        units: The number of labels.
        domains: The number of domains, whose ids start at 1.
        shared: See above.
        allowed: For each domain id, the labels that it can get; by default, all.
        headless: Ids of domains that are answered like domain 0.
    """

    def __init__(
        self,
        units: int,
        domains: int,
        shared: bool = True,
        allowed: Sequence[Sequence[int]] | None = None,
        headless: Sequence[int] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.domains = domains
        self.shared = shared
        self.headless = tuple(headless)
        self._has_head = ~np.isin(np.arange(domains + 1), [0, *headless])
        self._allowed = None
        if allowed is not None:
            self._allowed = np.stack([np.isin(np.arange(units), labels) for labels in allowed])

    def build(self, features_shape: Shape) -> None:
        width = features_shape[-1]
        self.narrow = None
        if self.shared:
            self.common = keras.layers.Dense(self.units, dtype=self.dtype_policy)
            self.common.build(features_shape)
            rank = max(1, _MOST_OWN_WEIGHTS // (self.domains * self.units))
            if rank < width:
                self.narrow = keras.layers.Dense(rank, use_bias=False, dtype=self.dtype_policy)
                self.narrow.build(features_shape)
                width = rank
        limit = (6 / (width + self.units)) ** 0.5  # Glorot's, for one head
        start = "zeros" if self.shared else keras.initializers.RandomUniform(-limit, limit)
        self.kernel = self.add_weight((self.domains, width, self.units), start, name="kernel")
        self.bias = self.add_weight((self.domains, self.units), "zeros", name="bias")

    def call(self, features: Tensor, domain: Tensor) -> Tensor:
        known, head = ops.take(self._has_head, domain)[:, None], ops.maximum(domain - 1, 0)
        read = features if self.narrow is None else self.narrow(features)
        own = self._products(read, head) + ops.take(self.bias, head, axis=0)
        if self.shared:
            logits = self.common(features) + ops.where(known, own * _OWN_SCALE, 0.0)
        else:
            mean = features @ ops.mean(self.kernel, axis=0) + ops.mean(self.bias, axis=0)
            logits = ops.where(known, own, mean)
        if self._allowed is None:
            return logits
        return ops.where(ops.take(self._allowed, domain, axis=0), logits, IMPOSSIBLE)

    def _products(self, features: Tensor, head: Tensor) -> Tensor:
        """Each row times its own head's kernel."""
        heads, width, units = self.kernel.shape
        if heads > _FEW_HEADS or width * units < _LARGE_HEAD:
            return ops.einsum("bw,bwu->bu", features, ops.take(self.kernel, head, axis=0))
        # One product that is mostly zeros costs less than a large kernel's copy for each row.
        spread = ops.one_hot(head, heads, dtype=features.dtype)[:, :, None] * features[:, None]
        return ops.reshape(spread, (-1, heads * width)) @ ops.reshape(self.kernel, (-1, units))

    def compute_output_shape(self, features_shape: Shape) -> Shape:
        return (features_shape[0], self.units)

    def get_config(self) -> dict[str, Any]:
        allowed = None
        if self._allowed is not None:
            allowed = [np.flatnonzero(row).tolist() for row in self._allowed]
        return super().get_config() | {
            "units": self.units,
            "domains": self.domains,
            "shared": self.shared,
            "allowed": allowed,
            "headless": self.headless,
        }


@serializable
class ParentLogits(keras.Layer):
    """The logits one level up a hierarchy: a parent is as likely as its children together."""

    def __init__(self, parents: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.parents = np.asarray(parents, "int32")
        self.units = int(self.parents.max()) + 1

    def call(self, logits: Tensor) -> Tensor:
        children = ops.transpose(logits)  # (children, batch)
        peaks = ops.stop_gradient(ops.segment_max(children, self.parents, self.units))
        shares = ops.exp(children - ops.take(peaks, self.parents, axis=0))
        return ops.transpose(peaks + ops.log(ops.segment_sum(shares, self.parents, self.units)))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], self.units)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"parents": self.parents.tolist()}
