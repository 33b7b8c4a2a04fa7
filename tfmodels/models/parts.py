"""How every network begins and ends."""

from collections.abc import Callable
from dataclasses import dataclass

import keras
import numpy as np
from keras import ops

from tfmodels.errors import InputError
from tfmodels.layers import DomainHeads, Embedding, OnRows, ParentLogits
from tfmodels.layers.base import Tensor
from tfmodels.schema import Schema

_MOST_BRANCHES = 100
_MOST_PRIVATE_WEIGHTS = 200_000_000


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
    schema: Schema,
    text: TextSpec,
    word_dropout: float = 0.0,
    widest: int | None = None,
    shared: bool = True,
) -> tuple[dict[str, Tensor], Tensor, Tensor]:
    """A network's inputs, the mask of real tokens, and a vector for each token.

    Vectors wider than `widest` are projected to that, which keeps the layers after them cheap.
    Unless `shared`, each domain has an embedding of its own.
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
        embedded = embed_ids(schema, inputs, tokens, text, shared, "embedding")
    if widest and text.width > widest:
        embedded = keras.layers.Dense(widest, use_bias=False)(embedded)
    if word_dropout:
        embedded = keras.layers.Dropout(word_dropout, noise_shape=(None, None, 1))(embedded)
    return inputs, ops.not_equal(tokens, 0), embedded


def embed_ids(
    schema: Schema, inputs: dict[str, Tensor], ids: Tensor, text: TextSpec, shared: bool, name: str
) -> Tensor:
    """The vectors of `ids`. Domains' own embeddings are one table, so that updates stay sparse."""
    copies, vectors = 1 if shared else max(_branches(schema), 1), text.vectors
    if copies > 1:
        if copies * text.vocabulary_size * text.width > _MOST_PRIVATE_WEIGHTS:
            raise InputError(f"An embedding for each of {copies} domains is too large. Use mtl_rc.")
        ids = ids + ops.expand_dims(ops.maximum(inputs["domain"] - 1, 0), 1) * text.vocabulary_size
        vectors = None if vectors is None else np.tile(vectors, (copies, 1))
    size = copies * text.vocabulary_size
    return Embedding(size, text.width, weights=vectors, name=name)(ids)


def private(
    schema: Schema, inputs: dict[str, Tensor], branch: Callable[..., Tensor], *tensors: Tensor
) -> Tensor:
    """`branch(*tensors)`, with layers of its own for each domain, which only its rows meet.

    A row without a known domain gets zeros.
    """
    if not _branches(schema):
        return branch(*tensors)
    outputs = []
    for id_ in range(1, len(schema.domains) + 1):
        given = [keras.Input(x.shape[1:], dtype=x.dtype) for x in tensors]
        model = keras.Model(given, branch(*given), name=f"domain-{id_}")
        outputs.append(OnRows(model)(list(tensors), ops.equal(inputs["domain"], id_)))
    return keras.layers.Add()(outputs) if len(outputs) > 1 else outputs[0]


def _branches(schema: Schema) -> int:
    if schema.domains and not schema.heads_by_domain:
        raise InputError("A model with private branches takes the schema, not its per_domain().")
    if len(schema.domains) > _MOST_BRANCHES:
        raise InputError(
            f"This model has a branch for each domain, and takes up to {_MOST_BRANCHES}, not "
            f"{len(schema.domains):,}. Use mtl_rc."
        )
    return len(schema.domains)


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
    for step in keras.Function(inputs, [features, *inputs.values()]).operations:
        if step.name in names.values():  # a label column may well be called `dropout`
            step.name += "-layer"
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
