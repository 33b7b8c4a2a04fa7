"""Xie et al., "A multi-domain text classification method based on recurrent convolution
multi-task learning"."""

import keras

from tfmodels.layers import BiLSTM, ConvMaxPool
from tfmodels.models.parts import TextSpec, embed, task_heads
from tfmodels.schema import Schema


def mtl_rc(
    schema: Schema,
    text: TextSpec,
    *,
    units: int = 100,
    bidirectional: bool = True,
    windows: tuple[int, ...] = (1, 2, 3),
    filters: int = 100,
    dropout: float = 0.3,
    word_dropout: float = 0.1,
    shared_head: bool = True,
) -> keras.Model:
    """Every domain shares one BiLSTM-CNN trunk and owns only its head."""
    inputs, mask, embedded = embed(schema, text, word_dropout)  # (batch, time, width)
    states = BiLSTM(units, bidirectional)(embedded, mask=mask)  # (batch, time, 2 * units)
    features = ConvMaxPool(windows, filters)(states, mask=mask)  # (batch, windows * filters)
    outputs = task_heads(schema, features, inputs, dropout, shared_head)
    return keras.Model(inputs, outputs, name="mtl_rc")
