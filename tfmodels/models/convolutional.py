"""The papers' baselines that keep the strongest response of each convolution."""

from collections.abc import Callable

import keras

from tfmodels.layers import BiLSTM, ConvMaxPool
from tfmodels.layers.base import Tensor
from tfmodels.models.parts import TextSpec, embed, private, task_heads
from tfmodels.schema import Schema


def textcnn(
    schema: Schema,
    text: TextSpec,
    *,
    windows: tuple[int, ...] = (2, 3, 4),
    filters: int = 100,
    dropout: float = 0.3,
    word_dropout: float = 0.1,
) -> keras.Model:
    """Parallel convolutions and their maxima; one network for each domain."""
    inputs, mask, embedded = embed(schema, text, word_dropout, shared=False)
    features = private(schema, inputs, _convolutions(windows, filters), embedded, mask)
    return keras.Model(inputs, task_heads(schema, features, inputs, dropout, False), name="textcnn")


def mtl_cnn(
    schema: Schema,
    text: TextSpec,
    *,
    windows: tuple[int, ...] = (1, 2, 3),
    filters: int = 100,
    dropout: float = 0.3,
    word_dropout: float = 0.1,
) -> keras.Model:
    """A shared embedding, and convolutions for each domain."""
    inputs, mask, embedded = embed(schema, text, word_dropout)
    features = private(schema, inputs, _convolutions(windows, filters), embedded, mask)
    return keras.Model(inputs, task_heads(schema, features, inputs, dropout, False), name="mtl_cnn")


def stl_rc(
    schema: Schema,
    text: TextSpec,
    *,
    units: int = 100,
    bidirectional: bool = True,
    windows: tuple[int, ...] = (1, 2, 3),
    filters: int = 100,
    dropout: float = 0.3,
    word_dropout: float = 0.1,
) -> keras.Model:
    """The network of mtl_rc; one for each domain."""

    def branch(embedded: Tensor, mask: Tensor) -> Tensor:
        states = BiLSTM(units, bidirectional)(embedded, mask=mask)
        return ConvMaxPool(windows, filters)(states, mask=mask)

    inputs, mask, embedded = embed(schema, text, word_dropout, shared=False)
    features = private(schema, inputs, branch, embedded, mask)
    return keras.Model(inputs, task_heads(schema, features, inputs, dropout, False), name="stl_rc")


def _convolutions(windows: tuple[int, ...], filters: int) -> Callable[[Tensor, Tensor], Tensor]:
    return lambda embedded, mask: ConvMaxPool(windows, filters)(embedded, mask=mask)
