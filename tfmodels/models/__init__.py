"""Builders: plain functions from a schema and a `TextSpec` to a Functional model of logits."""

from tfmodels.models.coattention import coattention
from tfmodels.models.mtl_rc import mtl_rc
from tfmodels.models.parts import TextSpec, embed, task_heads
from tfmodels.models.zoo import ZOO

__all__ = ["ZOO", "TextSpec", "coattention", "embed", "mtl_rc", "task_heads"]
