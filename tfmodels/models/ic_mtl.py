"""The first paper's strongest baseline, reconstructed from its description there."""

import keras

from tfmodels.layers import AttentiveLSTM, BiLSTM
from tfmodels.models.parts import TextSpec, embed, private, task_heads
from tfmodels.schema import Schema


def ic_mtl(
    schema: Schema,
    text: TextSpec,
    *,
    units: int = 100,
    attention: int = 32,
    dropout: float = 0.3,
    word_dropout: float = 0.1,
) -> keras.Model:
    """Each domain's LSTM reads a shared LSTM's states by attention."""
    inputs, mask, embedded = embed(schema, text, word_dropout)
    states = BiLSTM(units, bidirectional=False)(embedded, mask=mask)  # (batch, time, units)
    features = private(
        schema, inputs, lambda *x: AttentiveLSTM(units, attention)(*x), embedded, states, mask
    )
    return keras.Model(inputs, task_heads(schema, features, inputs, dropout, False), name="ic_mtl")
