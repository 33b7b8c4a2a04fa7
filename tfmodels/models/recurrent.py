"""The papers' baselines that read a text with an LSTM, and keep its last state."""

from functools import partial

import keras

from tfmodels.layers import BiLSTM, LastState
from tfmodels.layers.base import Tensor
from tfmodels.models.parts import TextSpec, embed, private, task_heads
from tfmodels.schema import Schema


def last_state(embedded: Tensor, mask: Tensor, units: int, bidirectional: bool = False) -> Tensor:
    states = BiLSTM(units, bidirectional)(embedded, mask=mask)
    return LastState(bidirectional)(states, mask)


def lstm(
    schema: Schema,
    text: TextSpec,
    *,
    units: int = 100,
    dropout: float = 0.3,
    word_dropout: float = 0.1,
) -> keras.Model:
    """An LSTM's last state; one network for each domain."""
    inputs, mask, embedded = embed(schema, text, word_dropout, shared=False)
    features = private(schema, inputs, partial(last_state, units=units), embedded, mask)
    return keras.Model(inputs, task_heads(schema, features, inputs, dropout, False), name="lstm")


def bilstm(
    schema: Schema,
    text: TextSpec,
    *,
    units: int = 100,
    dropout: float = 0.3,
    word_dropout: float = 0.1,
) -> keras.Model:
    """The last states of an LSTM in each direction; one network for each domain."""
    inputs, mask, embedded = embed(schema, text, word_dropout, shared=False)
    branch = partial(last_state, units=units, bidirectional=True)
    features = private(schema, inputs, branch, embedded, mask)
    return keras.Model(inputs, task_heads(schema, features, inputs, dropout, False), name="bilstm")


def fs_mtl(
    schema: Schema,
    text: TextSpec,
    *,
    units: int = 100,
    dropout: float = 0.3,
    word_dropout: float = 0.1,
    shared_head: bool = True,
) -> keras.Model:
    """The last state of one LSTM that all domains share."""
    inputs, mask, embedded = embed(schema, text, word_dropout)
    outputs = task_heads(schema, last_state(embedded, mask, units), inputs, dropout, shared_head)
    return keras.Model(inputs, outputs, name="fs_mtl")
