"""The last stage of a saved model, which also carries its description."""

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras import ops

from tfmodels.layers.base import Tensor, serializable
from tfmodels.layers.heads import IMPOSSIBLE
from tfmodels.schema import Schema, Task

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Blend:
    """How one task's members become probabilities.

    Attributes:
        levels: For each member, how far above the leaves its labels are.
        weights: For each domain id, one for each member. They include the temperature.
        picture_weights: The same, for a row that has a picture.
        bias: Multi-label only: added to every logit.
        rivalry: Multi-label only: the share of a row's best logit that is taken from all.
        threshold: Multi-label only: the probability from which a label is predicted.
    """

    levels: Sequence[int]
    weights: Sequence[Sequence[float]]
    picture_weights: Sequence[Sequence[float]]
    bias: float = 0.0
    rivalry: float = 0.0
    threshold: float = 0.5


@serializable
class Decide(keras.Layer):
    """Members' scores to probabilities for every task.

    A hierarchy is blended at its leaves and summed upwards, so children add up to their parent.

    Args:
        schema: The model's.
        blends: One for each of `schema.leaves`.
        card: The settings and results of training, as plain data.
    """

    def __init__(
        self, schema: Schema, blends: Sequence[Blend], card: dict[str, Any], **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.schema = schema
        self.blends = tuple(blends)
        # As text, so that Keras does not look for objects among users' names.
        self._card = json.dumps(card)

    @property
    def card(self) -> dict[str, Any]:
        return json.loads(self._card)

    def call(
        self, scores: list[Tensor], domain: Tensor, has_picture: Tensor = None
    ) -> list[Tensor]:
        """From all members' scores, leaf by leaf, to probabilities in the order of the tasks."""
        remaining, probabilities = iter(scores), {}
        for task, blend in zip(self.schema.leaves, self.blends, strict=True):
            levels = self.schema.levels(task)
            members = [ops.take(next(remaining), levels[up][1], axis=1) for up in blend.levels]
            weights, with_picture = (
                ops.take(np.array(table, "float32"), domain, axis=0)
                for table in (blend.weights, blend.picture_weights)
            )
            if has_picture is not None:
                weights = ops.where(has_picture[:, None], with_picture, weights)
            logits = sum(weights[:, i, None] * member for i, member in enumerate(members))
            leaves = _probabilities(task, blend, logits, domain)
            for level, ancestors in levels:
                probabilities[level.name] = leaves if level is task else _sum_up(leaves, ancestors)
        return [probabilities[task.name] for task in self.schema.tasks]

    def compute_output_spec(self, *args: Any, **kwargs: Any) -> list[keras.KerasTensor]:
        return [keras.KerasTensor((None, len(task.labels))) for task in self.schema.tasks]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "format_version": FORMAT_VERSION,
            "schema": json.dumps(self.schema.to_config()),
            "blends": [dataclasses.asdict(blend) for blend in self.blends],
            "card": self._card,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Decide":
        config = dict(config)
        if config.pop("format_version") > FORMAT_VERSION:
            raise ValueError("This model was saved by a newer tfmodels. Upgrade to open it.")
        return cls(
            Schema.from_config(json.loads(config.pop("schema"))),
            [Blend(**blend) for blend in config.pop("blends")],
            json.loads(config.pop("card")),
            **config,
        )


def _probabilities(task: Task, blend: Blend, logits: Tensor, domain: Tensor) -> Tensor:
    allowed = ops.take(task.allowed(), domain, axis=0)
    logits = ops.where(allowed, logits, IMPOSSIBLE)
    if task.multi_label:
        best = ops.max(logits, axis=1, keepdims=True)
        return ops.where(allowed, ops.sigmoid(logits + blend.bias - blend.rivalry * best), 0.0)
    return ops.where(allowed, ops.softmax(logits), 0.0)


def _sum_up(leaves: Tensor, ancestors: np.ndarray) -> Tensor:
    sums = ops.segment_sum(ops.transpose(leaves), ancestors, int(ancestors.max()) + 1)
    return ops.minimum(ops.transpose(sums), 1.0)  # rounding can overshoot
