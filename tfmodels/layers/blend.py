"""How members' scores become probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from keras import ops

from tfmodels.layers.base import Tensor
from tfmodels.layers.heads import IMPOSSIBLE
from tfmodels.schema import Schema, Task

NGRAM_UNITS = ("words", "characters")

type ByDomain = Sequence[Sequence[float]]


@dataclass(frozen=True)
class Blend:
    """A weighted sum of members, for one of `schema.leaves`.

    Training makes one for each leaf. `extend` adds others, and never changes one.

    Attributes:
        task: The leaf's name.
        labels: How many labels it had then. Later ones are impossible here.
        reads: What each member reads. The first is the `network` or, after `extend`, the
            `earlier` answer.
        levels: For each member, how far above the leaves its labels are.
        weights: For each domain id known then, one for each member, temperature included.
        picture_weights: The same, for a row that has a picture.
        domains: The ids that it answers in place of the task's first blend.
        quick_weights: Weights for the n-gram members alone, if there is an early exit.
        sure_from: The confidence of those from which the other members are not asked.
        doubt: The share of every answer that is "no idea". Few held-out rows justify no certainty.
        bias: Multi-label only: added to every logit.
        rivalry: Multi-label only: the share of a row's best logit that is taken from all.
        threshold: Multi-label only: the probability from which a label is predicted.
    """

    task: str
    labels: int
    reads: Sequence[str]
    levels: Sequence[int]
    weights: ByDomain
    picture_weights: ByDomain
    domains: Sequence[int] = ()
    quick_weights: ByDomain = ()
    sure_from: float = 1.0
    doubt: float = 0.0
    bias: float = 0.0
    rivalry: float = 0.0
    threshold: float = 0.5

    def probabilities(
        self, schema: Schema, scores: list[Tensor], domain: Tensor, has_picture: Tensor = None
    ) -> Tensor:
        """`scores` are each member's, for the leaf's labels."""
        weights = self._own(schema, self.weights, domain)
        if has_picture is not None:
            with_picture = self._own(schema, self.picture_weights, domain)
            weights = ops.where(has_picture[:, None], with_picture, weights)
        full = self._mixed(schema, weights, scores, domain)
        if not self.quick_weights:
            return full
        quick, sure = self.quick(schema, scores, domain)
        return ops.where(sure[:, None], quick, full)

    def quick(self, schema: Schema, scores: list[Tensor], domain: Tensor) -> tuple[Tensor, Tensor]:
        """The n-gram members' probabilities, and whether they are sure enough to stand."""
        cheap = [x for x, reads in zip(scores, self.reads, strict=True) if reads in NGRAM_UNITS]
        quick = self._mixed(schema, self._own(schema, self.quick_weights, domain), cheap, domain)
        return quick, ops.max(quick, axis=1) >= self.sure_from

    def _own(self, schema: Schema, table: ByDomain | np.ndarray, domain: Tensor) -> Tensor:
        """Each row's line of a table that has one for each domain id known then."""
        lines = np.array(table, "float32")[schema.ids_among(len(self.weights))]
        return ops.take(lines, domain, axis=0)

    def _mixed(
        self, schema: Schema, weights: Tensor, scores: list[Tensor], domain: Tensor
    ) -> Tensor:
        task = schema[self.task]
        logits = sum(weights[:, at, None] * each for at, each in enumerate(scores))
        allowed = self._own(schema, task.allowed()[:, : self.labels], domain) > 0
        logits = ops.where(allowed, logits, IMPOSSIBLE)
        if task.multi_label:
            best = ops.max(logits, axis=1, keepdims=True)
            found, neutral = ops.sigmoid(logits + self.bias - self.rivalry * best), self.threshold
        else:
            choices = ops.sum(ops.cast(allowed, "float32"), axis=1, keepdims=True)
            found, neutral = ops.softmax(logits), 1 / ops.maximum(choices, 1.0)
        return ops.where(allowed, (1 - self.doubt) * found + self.doubt * neutral, 0.0)


def as_scores(task: Task, earlier: Tensor, labels: int) -> Tensor:
    """An earlier answer as a member's scores. It says nothing against labels that it lacks."""
    earlier = widened(earlier, labels)
    if task.multi_label:
        odds = earlier / (1 + 1e-6 - earlier)
    else:
        odds = earlier / (ops.max(earlier, axis=1, keepdims=True) + 1e-6)
    return ops.where(earlier > 0, ops.log(odds + 1e-6), 0.0)


def widened(values: Tensor, labels: int) -> Tensor:
    return ops.pad(values, [[0, 0], [0, labels - values.shape[1]]])


def at_each_level(schema: Schema, leaf: Task, probabilities: Tensor) -> dict[str, Tensor]:
    """A leaf's probabilities and, in a hierarchy, their sums at each level above."""
    levels = {leaf.name: probabilities}
    for task, ancestors in schema.levels(leaf)[1:]:
        sums = ops.segment_sum(ops.transpose(probabilities), ancestors, len(task.labels))
        levels[task.name] = ops.minimum(ops.transpose(sums), 1.0)  # rounding can overshoot
    return levels
