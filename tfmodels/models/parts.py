"""How every network begins and ends."""

from dataclasses import dataclass

import keras
import numpy as np
from keras import ops

from tfmodels.layers import DomainHeads, ParentLogits
from tfmodels.layers.base import Tensor
from tfmodels.schema import Schema


@dataclass(frozen=True, eq=False)
class TextSpec:
    """How text reaches a network. It always gets `tokens`: ids, padded on the right with 0.

    Attributes:
        vocabulary_size: The number of ids to embed.
        width: Of an embedding, or of an encoder's states.
        vectors: The embedding's first values, shape (vocabulary_size, width); otherwise random.
        frozen: Whether a frozen encoder's `states` are a further input, and replace the embedding.
        encoder: A model from ids to states that replaces the embedding, and is trained.
    """

    vocabulary_size: int = 0
    width: int = 100
    vectors: np.ndarray | None = None
    frozen: bool = False
    encoder: keras.Model | None = None


def embed(
    schema: Schema, text: TextSpec, word_dropout: float = 0.0, widest: int | None = None
) -> tuple[dict[str, Tensor], Tensor, Tensor]:
    """A network's inputs, the mask of real tokens, and a vector for each token.

    Vectors wider than `widest` are projected to that, which keeps the layers after them cheap.
    """
    tokens = keras.Input((None,), dtype="int32", name="tokens")
    inputs = {"tokens": tokens}
    if schema.heads_by_domain:
        inputs["domain"] = keras.Input((), dtype="int32", name="domain")

    if text.encoder is not None:
        embedded = text.encoder(tokens)
    elif text.frozen:
        embedded = inputs["states"] = keras.Input((None, text.width), name="states")
    else:
        embedding = keras.layers.Embedding(
            text.vocabulary_size, text.width, weights=text.vectors, name="embedding"
        )
        embedded = embedding(tokens)
    if widest and text.width > widest:
        embedded = keras.layers.Dense(widest, use_bias=False)(embedded)
    if word_dropout:
        embedded = keras.layers.Dropout(word_dropout, noise_shape=(None, None, 1))(embedded)
    return inputs, ops.not_equal(tokens, 0), embedded


def task_heads(
    schema: Schema,
    features: Tensor,
    inputs: dict[str, Tensor],
    dropout: float = 0.0,
    shared: bool = True,
) -> dict[str, Tensor]:
    """Logits for each task, from output layers named by `schema.output_names`."""
    features = keras.layers.Dropout(dropout, name="features")(features)
    names, logits = schema.output_names, {}
    for task in schema.leaves:
        options: dict = {"units": len(task.labels), "name": names[task.name], "dtype": "float32"}
        if schema.heads_by_domain:
            allowed = [np.flatnonzero(row).tolist() for row in task.allowed()]
            logits[task.name] = DomainHeads(
                domains=len(schema.domains),
                shared=shared,
                allowed=allowed if len(task.label_sets) > 1 else None,
                headless=task.one_sided if shared else (),
                **options,
            )(features, inputs["domain"])
        else:
            logits[task.name] = keras.layers.Dense(**options)(features)
        for child, _ in schema.levels(task):
            if child.parent is not None:
                layer = ParentLogits(child.parents, name=names[child.parent], dtype="float32")
                logits[child.parent] = layer(logits[child.name])
    return {names[task.name]: logits[task.name] for task in schema.tasks}
