"""A `Classifier`'s keywords: checked, completed for training, and recorded in the model."""

from __future__ import annotations

import dataclasses
import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import tfmodels
from tfmodels.data.examples import Examples
from tfmodels.data.inference import column_names
from tfmodels.errors import InputError, suggestion
from tfmodels.schema import FORMAT_VERSION

if TYPE_CHECKING:
    from tfmodels.classifier import Classifier
    from tfmodels.training.settings import Settings

PRECISIONS = ("auto", "float32", "mixed_float16", "mixed_bfloat16")
ROLES = ("text", "label", "domain", "hierarchy", "multi_label", "image")


def check_whole(name: str, value: object, least: int) -> None:
    if not (isinstance(value, int | np.integer) and value >= least):
        raise InputError(f"{name} must be a whole number from {least}, not {value!r}.")


def check_precision(precision: str) -> None:
    if precision not in PRECISIONS:
        hint = suggestion(precision, PRECISIONS)
        raise InputError(f"There is no precision {precision!r}. {hint}")


def check_settings(classifier: Classifier) -> None:
    for name, least in [("epochs", 1), ("batch_size", 1), ("max_tokens", 1), ("seed", 0)]:
        if getattr(classifier, name) is not None:
            check_whole(name, getattr(classifier, name), least)
    if classifier.learning_rate is not None and not 0 < classifier.learning_rate < math.inf:
        raise InputError(f"learning_rate must be above 0, not {classifier.learning_rate!r}.")
    check_precision(classifier.precision)
    if classifier.fine_tune and classifier.encoder is None:
        raise InputError("--fine-tune trains an encoder. Name one with --encoder.")
    if classifier.vectors is not None and classifier.encoder is not None:
        raise InputError("An encoder replaces word vectors. Give --encoder or --vectors.")


def resolve(classifier: Classifier, examples: Examples, cache_dir: Path, **more: Any) -> Settings:
    """Fill in from the preset what the user left open. `more` are further `Settings`."""
    from tfmodels.models.zoo import checked_options, look_up
    from tfmodels.pretrained.vgg16 import IMAGENET_WEIGHTS
    from tfmodels.training.settings import FINE_TUNING_RATE, Settings

    name = classifier.model or ("mtl_rc" if classifier.image is None else "coattention")
    entry = look_up(name)
    preset = entry.preset(classifier.preset, classifier.domain is not None)
    if classifier.image is not None and preset.plain and not entry.reads_pictures:
        raise InputError(f"The paper's {name} reads no pictures. Leave out --image.")
    rate = classifier.learning_rate or (
        FINE_TUNING_RATE if classifier.fine_tune else preset.learning_rate
    )
    large = len(examples) >= 50_000  # larger batches are quicker, once there are steps enough
    return Settings(
        builder=entry.builder,
        options={**preset.options, **checked_options(entry.builder, classifier.options or {})},
        plain=preset.plain,
        branches=entry.branches,
        needs_domain=entry.needs_domain and classifier.domain is not None,
        width=preset.width,
        max_tokens=int(classifier.max_tokens or preset.max_tokens),
        max_encoder_tokens=int(classifier.max_tokens or preset.max_encoder_tokens),
        learning_rate=preset.learning_rate if classifier.fine_tune and not preset.plain else rate,
        encoder_rate=rate,
        batch_size=int(classifier.batch_size or preset.batch_size or (64 if large else 16)),
        epochs=classifier.epochs,
        seed=int(classifier.seed),
        precision=classifier.precision,
        encoder=None if classifier.encoder is None else os.fspath(classifier.encoder),
        fine_tune=classifier.fine_tune,
        image_encoder=os.fspath(classifier.image_encoder or IMAGENET_WEIGHTS),
        vectors=classifier.vectors,
        cache_dir=cache_dir,
        **more,
    )


def as_data(classifier: Classifier) -> dict[str, Any]:
    """The settings as plain data, without the paths of this machine."""

    def plain(name: str, value: Any) -> Any:
        if name in ROLES and value is not None:
            names = column_names(value)
            return names[0] if len(names) == 1 else names
        if name in ("encoder", "image_encoder", "vectors") and value is not None:
            path = Path(value).expanduser()
            return path.absolute().name if path.exists() else os.fspath(value)
        if name == "options":
            return {key: np.asarray(each).tolist() for key, each in (value or {}).items()}
        return value.item() if isinstance(value, np.generic) else value

    names = [field.name for field in dataclasses.fields(classifier) if field.name != "image_root"]
    return {name: plain(name, getattr(classifier, name)) for name in names}


def as_used(classifier: Classifier, settings: Settings) -> dict[str, Any]:
    """What training went by, the preset's choices included."""
    given = as_data(classifier)
    options = {**(settings.builder.__kwdefaults__ or {}), **settings.options}
    return {
        "model": settings.builder.__name__,
        **{name: given[name] for name in ("preset", "encoder", "fine_tune", "vectors", "epochs")},
        "max_tokens": settings.max_encoder_tokens if settings.encoder else settings.max_tokens,
        "learning_rate": settings.encoder_rate,
        "batch_size": settings.batch_size,
        "seed": settings.seed,
        **{name: np.asarray(value).tolist() for name, value in options.items()},
    }


def versions() -> dict[str, Any]:
    import keras
    import tensorflow as tf

    libraries = {"keras": keras.__version__, "tensorflow": tf.__version__}
    return {"tfmodels": tfmodels.__version__, "format": FORMAT_VERSION, **libraries}
