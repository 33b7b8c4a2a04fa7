"""Liu, Qiu and Huang 2017, "Adversarial multi-task learning for text classification"."""

from functools import partial

import keras

from tfmodels.layers import SharedPrivate
from tfmodels.models.parts import TextSpec, embed, private, task_heads
from tfmodels.models.recurrent import last_state
from tfmodels.schema import Schema


def asp_mtl(
    schema: Schema,
    text: TextSpec,
    *,
    units: int = 100,
    adversarial: float = 0.05,
    orthogonality: float = 0.01,
    dropout: float = 0.3,
    word_dropout: float = 0.1,
    shared_head: bool = True,
) -> keras.Model:
    """A shared LSTM that must not reveal the domain, beside one for each domain."""
    inputs, mask, embedded = embed(schema, text, word_dropout)
    shared = last_state(embedded, mask, units)
    own = private(schema, inputs, partial(last_state, units=units), embedded, mask)
    join = SharedPrivate(len(schema.domains), adversarial, orthogonality)
    features = join(shared, own, inputs.get("domain"))  # (batch, 2 * units)
    outputs = task_heads(schema, features, inputs, dropout, shared_head)
    return keras.Model(inputs, outputs, name="asp_mtl")
