"""Encode, members and decide: three stages joined into the model that is saved."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import keras
from keras import ops

from tfmodels import layers
from tfmodels.layers.base import Tensor
from tfmodels.layers.blend import NGRAM_UNITS, Blend
from tfmodels.layers.decide import member_name
from tfmodels.saving import decider
from tfmodels.schema import Schema

_CHARACTERS_A_TOKEN = 4
_COSTLY = ("network", "features", "states", "picture")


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

    It reads the n-grams of `words` or `characters`, the summary of `states` or `picture`, or the
    network's `features`.
    """

    reads: str
    layer: keras.Layer
    level: int = 0

    def __call__(self, encoded: Tensor, domain: Tensor) -> Tensor:
        return self.layer(encoded, domain) if self.reads in NGRAM_UNITS else self.layer(encoded)


@dataclass(frozen=True)
class Parts:
    """A trained model's parts.

    Attributes:
        schema: What it reads and predicts.
        encoders: Its first stage.
        network: A builder's model, with its `features` as one more output.
        blends: Its last stage.
        members: For each blend, those after its first.
        summaries: Keyed by what they read.
    """

    schema: Schema
    encoders: Encoders
    network: keras.Model
    blends: Sequence[Blend]
    members: Sequence[Sequence[Member]]
    summaries: Mapping[str, layers.Summary] = field(default_factory=dict)


def with_features(network: keras.Model) -> keras.Model:
    """A builder's model as `Parts.network`."""
    features = network.get_layer("features").output
    return keras.Model(network.input, {**network.output, "features": features}, name="network")


def assemble(parts: Parts, card: dict[str, Any]) -> keras.Model:
    """One model from strings to a dict of probabilities."""
    schema, (inputs, encoded) = parts.schema, _encode(parts)
    scores, domain = _scores(parts, encoded, NGRAM_UNITS), encoded["domain"]
    if any(blend.quick_weights for blend in parts.blends):
        names = ["tokens"] + ["domain"] * ("domain" in parts.network.input)
        read = {name: encoded[name] for name in names + ["image"] * bool(schema.image)}
        given = {
            name: keras.Input(x.shape[1:], dtype=x.dtype, name=name) for name, x in read.items()
        }
        trimmed = given | {"tokens": layers.TrimPadding()(given["tokens"])}
        costly = keras.Model(given, _scores(parts, _run(parts, trimmed), _COSTLY), name="costly")
        unsure = layers.Unsure(schema, parts.blends, name="unsure")(dict(scores), domain)
        scores |= layers.OnRows(costly)(read, unsure)
    else:
        scores |= _scores(parts, _run(parts, encoded), _COSTLY)

    decide = layers.Decide(schema, parts.blends, json.dumps(card), name="decide")
    probabilities = decide(scores, domain, encoded.get("has_picture"))
    outputs = {task.name: each for task, each in zip(schema.tasks, probabilities, strict=True)}
    return keras.Model(inputs, outputs, name="tfmodels")


def take_apart(model: keras.Model) -> Parts:
    """The opposite of `assemble`."""
    decide, found = decider(model), list(model.layers)
    for layer in found:  # grows as it goes
        if isinstance(layer, layers.OnRows):
            found += layer.model.layers if layer.model.name == "costly" else [layer.model]
    named, typed = {x.name: x for x in found}, {type(x): x for x in found}
    # A model that reads no words still knows how many it would.
    words = typed.get(layers.Words) or layers.Words(decide.card["max_tokens"])
    tokenizers = typed.get(layers.WordIds), typed.get(layers.WordPiece)
    members = [
        [
            Member(blend.reads[at], named[member_name(index, at)], blend.levels[at])
            for at in range(1, len(blend.reads))
        ]
        for index, blend in enumerate(decide.blends)
    ]
    return Parts(
        decide.schema,
        Encoders(words, *tokenizers, named.get("bert"), named.get("regions")),
        named["network"],
        list(decide.blends),
        members,
        {x.name.removesuffix("-summary"): x for x in found if isinstance(x, layers.Summary)},
    )


def tap(parts: Parts, tensors: Mapping[str, Tensor]) -> keras.Model:
    """A model from the saved model's strings to some `tensors` inside the network."""
    inputs, encoded = _encode(parts)
    frozen, inner = _frozen(parts, encoded), keras.Model(parts.network.input, dict(tensors))
    return keras.Model(inputs, inner({name: frozen[name] for name in inner.input}))


def _encode(parts: Parts) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """The inputs, and what is cheap to make of them. Keras leaves out what nothing reads."""
    schema, encoders = parts.schema, parts.encoders
    names = ["text"] + ["domain"] * (schema.domain is not None) + ["image"] * bool(schema.image)
    inputs = {name: keras.Input((), dtype="string", name=name) for name in names}
    words = encoders.words(inputs["text"])
    encoded = {unit: encoders.ngrams(unit, inputs["text"], words) for unit in NGRAM_UNITS}
    if encoders.word_ids is not None:
        encoded["tokens"] = encoders.word_ids(words)
    if encoders.wordpiece is not None:
        encoded["tokens"] = encoders.wordpiece(inputs["text"])
    if schema.image is not None:
        encoded |= {"image": inputs["image"], "has_picture": layers.HasPicture()(inputs["image"])}
    if schema.domain is None:
        encoded["domain"] = ops.zeros_like(encoded["tokens"][:, 0])
    else:
        encoded["domain"] = layers.DomainIds(schema.domains, schema.needs_domain)(inputs["domain"])
    return inputs, encoded


def _frozen(parts: Parts, encoded: dict[str, Tensor]) -> dict[str, Tensor]:
    """Everything that the network might read."""
    read = {"tokens": encoded["tokens"]}
    read["domain"] = _domain_as_known(parts.schema, parts.blends[0], encoded.get("domain"))
    if parts.encoders.bert is not None:
        read["states"] = parts.encoders.bert(encoded["tokens"])
    if parts.encoders.vgg16 is not None:
        present = layers.HasPicture()(encoded["image"])
        read["picture"] = layers.OnRows(parts.encoders.vgg16)(encoded["image"], present)
    return read


def _run(parts: Parts, encoded: dict[str, Tensor]) -> dict[str, Tensor]:
    """What each kind of costly member reads."""
    frozen = _frozen(parts, encoded)
    outputs = parts.network({name: frozen[name] for name in parts.network.input})
    read = {"network": outputs, "features": ops.normalize(outputs["features"])}
    for name, summary in parts.summaries.items():
        present = ops.not_equal(encoded["tokens"], 0) if name == "states" else None
        read[name] = summary(frozen[name], present)
    return read


def _scores(parts: Parts, read: dict[str, Tensor], kinds: Collection[str]) -> dict[str, Tensor]:
    """The scores of the members that read one of `kinds`."""
    scores = {}
    for index, (blend, members) in enumerate(zip(parts.blends, parts.members, strict=True)):
        if blend.reads[0] in kinds:
            scores[member_name(index, 0)] = read["network"][parts.schema.output_names[blend.task]]
        domain = _domain_as_known(parts.schema, blend, read.get("domain"))
        for at, member in enumerate(members, start=1):
            if member.reads in kinds:
                member.layer.name = member_name(index, at)
                scores[member.layer.name] = member(read[member.reads], domain)
    return scores


def _domain_as_known(schema: Schema, blend: Blend, domain: Tensor) -> Tensor:
    """Domain ids for the members of `blend`, to which later domains are their stand-ins."""
    if domain is None or len(blend.weights) > len(schema.domains):
        return domain
    return layers.StandIns(schema.ids_among(len(blend.weights)).tolist())(domain)
