"""Encode, members and decide: three stages joined into the model that is saved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import keras
from keras import ops

from tfmodels import layers
from tfmodels.layers.base import Tensor
from tfmodels.layers.decide import Blend
from tfmodels.schema import Schema

NGRAM_UNITS = ("words", "characters")

_CHARACTERS_A_TOKEN = 4


@dataclass(frozen=True)
class Encoders:
    """What turns raw strings into numbers. None of it is trained; what is `None` is not used."""

    words: layers.Words
    word_ids: layers.WordIds | None = None
    wordpiece: layers.WordPiece | None = None
    bert: keras.Model | None = None
    vgg16: keras.Model | None = None

    def ngrams(self, unit: str, text: Tensor, words: Tensor = None) -> Tensor:
        """The n-grams of `"words"` or of `"characters"`."""
        if unit == "characters":
            return layers.CharacterNgrams(_CHARACTERS_A_TOKEN * self.words.max_tokens)(text)
        return layers.Ngrams()(self.words(text) if words is None else words)


@dataclass(frozen=True)
class Member:
    """A linear model that scores the labels `level` above a task's leaves.

    It reads the n-grams of `words` or `characters`, or the summary of `states` or `picture`.
    """

    reads: str
    layer: keras.Layer
    level: int = 0

    def __call__(self, encoded: dict[str, Tensor]) -> Tensor:
        if self.reads in NGRAM_UNITS:
            return self.layer(encoded[self.reads], encoded["domain"])
        return self.layer(encoded[f"{self.reads}_summary"])


@dataclass(frozen=True)
class Parts:
    """A trained model's parts. `members` and `blends` have an item for each of `schema.leaves`.

    The network is a blend's first member. `summaries` are keyed by what they read.
    """

    schema: Schema
    encoders: Encoders
    network: keras.Model
    members: Sequence[Sequence[Member]]
    blends: Sequence[Blend]
    summaries: Mapping[str, layers.Summary] = field(default_factory=dict)


def assemble(parts: Parts, card: dict[str, Any]) -> keras.Model:
    """One model from strings to a dict of probabilities."""
    schema = parts.schema
    names = ["text"] + ["domain"] * (schema.domain is not None) + ["image"] * bool(schema.image)
    inputs = {name: keras.Input((), dtype="string", name=name) for name in names}
    encoded = _encode(schema, parts.encoders, inputs)
    for name, summary in parts.summaries.items():
        present = ops.not_equal(encoded["tokens"], 0) if name == "states" else None
        encoded[f"{name}_summary"] = summary(encoded[name], present)

    logits = parts.network({name: encoded[name] for name in parts.network.input})
    scores = []
    for task, members in zip(schema.leaves, parts.members, strict=True):
        scores += [logits[schema.output_names[task.name]], *(each(encoded) for each in members)]

    decide = layers.Decide(schema, parts.blends, card, name="decide")
    probabilities = decide(scores, encoded["domain"], encoded.get("has_picture"))
    outputs = {task.name: each for task, each in zip(schema.tasks, probabilities, strict=True)}
    return keras.Model(inputs, outputs, name="tfmodels")


def _encode(schema: Schema, encoders: Encoders, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
    """Everything that a member might read. Keras leaves out of the model what none does."""
    words = encoders.words(inputs["text"])
    encoded = {unit: encoders.ngrams(unit, inputs["text"], words) for unit in NGRAM_UNITS}
    if encoders.word_ids is not None:
        encoded["tokens"] = encoders.word_ids(words)
    if encoders.wordpiece is not None:
        encoded["tokens"] = encoders.wordpiece(inputs["text"])
    if encoders.bert is not None:
        encoded["states"] = encoders.bert(encoded["tokens"])
    if encoders.vgg16 is not None:
        encoded["has_picture"] = layers.HasPicture()(inputs["image"])
        encoded["picture"] = layers.OnRows(encoders.vgg16)(inputs["image"], encoded["has_picture"])
    if schema.domain is None:
        encoded["domain"] = ops.zeros_like(encoded["tokens"][:, 0])
    else:
        encoded["domain"] = layers.DomainIds(schema.domains, schema.needs_domain)(inputs["domain"])
    return encoded
