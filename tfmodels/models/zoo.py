"""The table of models and their presets."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import keras

from tfmodels.errors import InputError, suggestion
from tfmodels.models.coattention import coattention
from tfmodels.models.mtl_rc import mtl_rc


@dataclass(frozen=True)
class Preset:
    """A way to train a model.

    Attributes:
        options: Keywords for the builder.
        learning_rate: Adam's.
        batch_size: `None` suits it to the table.
        width: Of the embedding.
        max_tokens: How much of a text is read.
        max_encoder_tokens: How much of it a pretrained encoder reads.
        plain: Train the network and do nothing else: no learnt embeddings, linear members,
            class weights, weight averaging, calibration or refit.
    """

    options: Mapping[str, Any] = field(default_factory=dict)
    learning_rate: float = 2e-3
    batch_size: int | None = None
    width: int = 100
    max_tokens: int = 512
    max_encoder_tokens: int = 256
    plain: bool = False


@dataclass(frozen=True)
class Entry:
    builder: Callable[..., keras.Model]
    presets: Mapping[str, Preset]
    reads_pictures: bool = False


_MTL_PAPER = Preset(
    {"bidirectional": False, "dropout": 0.7, "word_dropout": 0.0, "shared_head": False},
    learning_rate=5e-4,
    batch_size=16,
    width=50,
    plain=True,
)
_EXAM_PAPER = Preset(
    {
        "filters": 256,
        "dropout": 0.5,
        "word_dropout": 0.0,
        "picture_dropout": 0.0,
        "normalize_picture": False,
        "widest": 0,
        "shared_head": False,
    },
    learning_rate=1e-3,
    batch_size=16,
    max_tokens=220,
    max_encoder_tokens=220,
    plain=True,
)

ZOO = {
    "mtl_rc": Entry(mtl_rc, {"default": Preset(), "paper": _MTL_PAPER}),
    "coattention": Entry(
        coattention,
        {"default": Preset(learning_rate=1e-3), "paper": _EXAM_PAPER},
        reads_pictures=True,
    ),
}


def look_up(model: str, preset: str) -> tuple[Entry, Preset]:
    if model not in ZOO:
        raise InputError(f"There is no model {model!r}. {suggestion(model, ZOO)}")
    presets = ZOO[model].presets
    if preset not in presets:
        raise InputError(f"There is no preset {preset!r}. {suggestion(preset, presets)}")
    return ZOO[model], presets[preset]


def checked_options(builder: Callable[..., keras.Model], options: Mapping[str, Any]) -> dict:
    """`options`, if each is a keyword of the builder, and of the same kind as its default."""
    parameters = inspect.signature(builder).parameters.values()
    defaults = {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}
    checked = {}
    for name, value in options.items():
        if name not in defaults:
            hint = suggestion(name, defaults)
            raise InputError(f"{builder.__name__} has no option {name!r}. {hint}")
        default = defaults[name]
        if isinstance(default, tuple):
            value = tuple(value) if isinstance(value, list | tuple) else (value,)
        if not _is_like(value, default):
            raise InputError(f"{name}={value!r} does not fit. Give a value like {default!r}.")
        checked[name] = value
    return checked


def _is_like(value: Any, default: Any) -> bool:
    if isinstance(default, tuple):
        return bool(value) and all(_is_like(item, default[0]) for item in value)
    if isinstance(default, bool):
        return value in (True, False)
    if isinstance(default, float):  # a rate
        return isinstance(value, int | float) and 0 <= value < 1
    return type(value) is int and value > 0
