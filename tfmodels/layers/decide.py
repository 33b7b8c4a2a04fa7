"""The last stage of a saved model, which also carries its description."""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from tfmodels.layers.base import Tensor, serializable
from tfmodels.layers.blend import Blend, as_scores, at_each_level, widened
from tfmodels.schema import FORMAT_VERSION, Schema


def member_name(blend: int, member: int) -> str:
    """The key of a member's scores, and the name of its layer."""
    return f"member-{blend}-{member}"


class _Blending(keras.Layer):
    def __init__(self, schema: Schema, blends: Sequence[Blend], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.schema = schema
        self.blends = tuple(blends)

    def _at_leaves(self, index: int, scores: dict[str, Tensor]) -> list[Tensor]:
        """The scores of a blend's members for each of its labels, or `None` if not given."""
        blend = self.blends[index]
        ancestors = [up[: blend.labels] for _, up in self.schema.levels(self.schema[blend.task])]
        given = [scores.get(member_name(index, member)) for member in range(len(blend.reads))]
        return [
            each if each is None or level == 0 else ops.take(each, ancestors[level], axis=1)
            for each, level in zip(given, blend.levels, strict=True)
        ]

    def _answers(self, blend: Blend, domain: Tensor) -> Tensor:
        ids = np.arange(len(self.schema.domains) + 1)
        return ops.take(np.isin(ids, blend.domains or ids), domain)

    def get_config(self) -> dict[str, Any]:
        # As text, so that Keras does not look for objects among users' names.
        return super().get_config() | {
            "format_version": FORMAT_VERSION,
            "schema": json.dumps(self.schema.to_config()),
            "blends": json.dumps([dataclasses.asdict(blend) for blend in self.blends]),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> _Blending:
        config = dict(config)
        if config.pop("format_version") > FORMAT_VERSION:
            raise ValueError("This model was saved by a newer tfmodels. Upgrade to open it.")
        schema = Schema.from_config(json.loads(config.pop("schema")))
        return cls(schema, [Blend(**each) for each in json.loads(config.pop("blends"))], **config)


@serializable
class Unsure(_Blending):
    """The early exit: from the n-gram members' scores, which rows need the other members."""

    def call(self, scores: dict[str, Tensor], domain: Tensor) -> Tensor:
        needs = []
        for index, blend in enumerate(self.blends):
            need = self._answers(blend, domain)
            if blend.quick_weights:
                need &= ~blend.quick(self.schema, self._at_leaves(index, scores), domain)[1]
            needs.append(need)
        return ops.any(ops.stack(needs), axis=0)

    def compute_output_spec(self, *args: Any, **kwargs: Any) -> keras.KerasTensor:
        return keras.KerasTensor((None,), "bool")


@serializable
class Decide(_Blending):
    """Members' scores to probabilities for every task.

    A hierarchy is blended at its leaves and summed upwards, so children add up to their parent.

    Args:
        schema: The model's.
        blends: At least one for each of `schema.leaves`, oldest first.
        card: The settings and results of training, as JSON.
    """

    def __init__(self, schema: Schema, blends: Sequence[Blend], card: str, **kwargs: Any) -> None:
        super().__init__(schema, blends, **kwargs)
        self._card = card

    @property
    def card(self) -> dict[str, Any]:
        return json.loads(self._card)

    @property
    def thresholds(self) -> dict[str, float]:
        return {blend.task: blend.threshold for blend in reversed(self.blends)}

    def call(
        self, scores: dict[str, Tensor], domain: Tensor, has_picture: Tensor = None
    ) -> list[Tensor]:
        """The probabilities, in the order of the tasks."""
        first: dict[str, Tensor] = {}
        leaves: dict[str, Tensor] = {}
        for index, blend in enumerate(self.blends):
            task, members = self.schema[blend.task], self._at_leaves(index, scores)
            if blend.reads[0] == "earlier":
                earlier = first.get(task.name, ops.zeros_like(domain, "float32")[:, None])
                members[0] = as_scores(task, earlier, blend.labels)
            found = blend.probabilities(self.schema, members, domain, has_picture)
            first.setdefault(task.name, found)
            found = widened(found, len(task.labels))
            answers = self._answers(blend, domain)[:, None]
            leaves[task.name] = ops.where(answers, found, leaves.get(task.name, 0.0))

        probabilities: dict[str, Tensor] = {}
        for task in self.schema.leaves:
            allowed = ops.take(task.allowed(), domain, axis=0)  # a stand-in's may be others
            probabilities |= at_each_level(
                self.schema, task, ops.where(allowed, leaves[task.name], 0.0)
            )
        return [probabilities[task.name] for task in self.schema.tasks]

    def compute_output_spec(self, *args: Any, **kwargs: Any) -> list[keras.KerasTensor]:
        return [keras.KerasTensor((None, len(task.labels))) for task in self.schema.tasks]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"card": self._card}
