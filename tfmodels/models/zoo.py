"""The table of models and their presets."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import keras

from tfmodels.errors import InputError, suggestion
from tfmodels.models.asp_mtl import asp_mtl
from tfmodels.models.coattention import coattention
from tfmodels.models.convolutional import mtl_cnn, stl_rc, textcnn
from tfmodels.models.ic_mtl import ic_mtl
from tfmodels.models.mtl_rc import mtl_rc
from tfmodels.models.pooled import bert, fasttext, mtl_dnn
from tfmodels.models.recurrent import bilstm, fs_mtl, lstm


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
    """A model of the zoo. A preset's options that its builder lacks are left out.

    Attributes:
        builder: Its name is the model's, and its docstring's first line describes it.
        paper: The settings of the paper that it is compared in.
        default: The best settings that we know.
        paper_with_domains: In place of `paper` for a table with domains, if both papers have it.
        reads_pictures: Whether the network does. Linear members always can.
        branches: Whether some layers are a domain's own, so that a batch had better hold one.
        needs_domain: Whether all that makes its features is, so that no other can be answered.
    """

    builder: Callable[..., keras.Model]
    paper: Preset
    default: Preset = Preset()
    paper_with_domains: Preset | None = None
    reads_pictures: bool = False
    branches: bool = False
    needs_domain: bool = False

    @property
    def description(self) -> str:
        return (self.builder.__doc__ or "").partition("\n")[0]

    def preset(self, name: str, domains: bool = False) -> Preset:
        paper = self.paper_with_domains if domains and self.paper_with_domains else self.paper
        presets = {"default": self.default, "paper": paper}
        if name not in presets:
            raise InputError(f"There is no preset {name!r}. {suggestion(name, presets)}")
        known = self.builder.__kwdefaults__ or {}
        options = {key: value for key, value in presets[name].options.items() if key in known}
        return replace(presets[name], options=options)


_MTL_PAPER = Preset(
    {
        "bidirectional": False,
        "windows": (1, 2, 3),
        "dropout": 0.7,
        "word_dropout": 0.0,
        "shared_head": False,
    },
    learning_rate=5e-4,
    batch_size=16,
    width=50,
    plain=True,
)
_EXAM_PAPER = Preset(
    {
        "windows": (2, 2, 3, 3, 4, 4),
        "filters": 256,
        "mean": False,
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

_AVERAGING = Preset(learning_rate=1e-2)  # a mean spreads each step thinly over many words
_APART: dict[str, Any] = {"branches": True, "needs_domain": True}

ZOO = {
    entry.builder.__name__: entry
    for entry in [
        Entry(mtl_rc, _MTL_PAPER),
        Entry(coattention, _EXAM_PAPER, Preset(learning_rate=1e-3), reads_pictures=True),
        Entry(lstm, _MTL_PAPER, **_APART),
        Entry(bilstm, _EXAM_PAPER, **_APART),
        Entry(textcnn, _EXAM_PAPER, paper_with_domains=_MTL_PAPER, **_APART),
        Entry(fasttext, _EXAM_PAPER, _AVERAGING, needs_domain=True),
        Entry(stl_rc, _MTL_PAPER, **_APART),
        Entry(mtl_dnn, _MTL_PAPER, _AVERAGING),
        Entry(mtl_cnn, _MTL_PAPER, **_APART),
        Entry(fs_mtl, _MTL_PAPER),
        Entry(asp_mtl, _MTL_PAPER, branches=True),
        Entry(ic_mtl, _MTL_PAPER, **_APART),
        Entry(bert, _EXAM_PAPER),
    ]
}


def look_up(model: str) -> Entry:
    if model not in ZOO:
        raise InputError(f"There is no model {model!r}. {suggestion(model, ZOO)}")
    return ZOO[model]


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
