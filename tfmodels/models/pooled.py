"""The papers' baselines that average a text's vectors."""

import keras
from keras import ops
from keras.layers import Dense

from tfmodels.errors import InputError
from tfmodels.layers.base import Tensor
from tfmodels.models.parts import TextSpec, embed, embed_ids, task_heads
from tfmodels.schema import Schema


def fasttext(
    schema: Schema, text: TextSpec, *, buckets: int = 20_000, word_dropout: float = 0.1
) -> keras.Model:
    """The mean vector of words and hashed word pairs; one network for each domain."""
    inputs, mask, embedded = embed(schema, text, word_dropout, shared=False)
    tokens = inputs["tokens"]
    pairs = ops.mod(ops.pad(tokens, [[0, 0], [1, 0]])[:, :-1] * 7919 + tokens, buckets)
    embedded += embed_ids(schema, inputs, pairs, TextSpec(buckets, text.width), False, "word-pairs")
    outputs = task_heads(schema, _mean(embedded, mask), inputs, shared=False)
    return keras.Model(inputs, outputs, name="fasttext")


def mtl_dnn(
    schema: Schema,
    text: TextSpec,
    *,
    units: int = 100,
    dropout: float = 0.3,
    word_dropout: float = 0.1,
    shared_head: bool = True,
) -> keras.Model:
    """A bag of words, and one hidden layer that all domains share."""
    inputs, mask, embedded = embed(schema, text, word_dropout)
    hidden = Dense(units, "tanh")(_mean(embedded, mask))
    return keras.Model(
        inputs, task_heads(schema, hidden, inputs, dropout, shared_head), name="mtl_dnn"
    )


def bert(
    schema: Schema,
    text: TextSpec,
    *,
    mean: bool = True,
    dropout: float = 0.1,
    shared_head: bool = True,
) -> keras.Model:
    """A linear head on the mean of an encoder's states, or on its first. It needs --encoder."""
    if text.encoder is None and not text.frozen:
        raise InputError("The model bert is an encoder with a head. Name one with --encoder.")
    inputs, mask, states = embed(schema, text)
    features = _mean(states, mask) if mean else states[:, 0] * ops.cast(mask[:, :1], "float32")
    return keras.Model(
        inputs, task_heads(schema, features, inputs, dropout, shared_head), name="bert-head"
    )


def _mean(vectors: Tensor, mask: Tensor) -> Tensor:
    return keras.layers.GlobalAveragePooling1D()(vectors, mask=mask)
