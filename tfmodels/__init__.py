"""Turn a table of labelled text, with or without pictures, into one Keras model."""

import importlib
from typing import TYPE_CHECKING, Any

import wrapt

from tfmodels.errors import InputError
from tfmodels.startup import start_tensorflow

if TYPE_CHECKING:
    from tfmodels.classifier import Classifier, labels, load
    from tfmodels.data.corpora import load_corpus
    from tfmodels.data.inference import infer_schema
    from tfmodels.data.pictures import read_picture

__version__ = "0.1.0"
__all__ = [
    "Classifier",
    "InputError",
    "infer_schema",
    "labels",
    "load",
    "load_corpus",
    "read_picture",
]

# Names are imported when they are first used, so that `tfmodels --help` answers at once.
_HOMES = {
    "Classifier": "classifier",
    "labels": "classifier",
    "load": "classifier",
    "load_corpus": "data.corpora",
    "infer_schema": "data.inference",
    "read_picture": "data.pictures",
}
_PACKAGES = ("data", "layers", "models", "pretrained", "training")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"tfmodels.{_HOMES[name]}"), name)
    if name in _PACKAGES:
        if name != "data":
            start_tensorflow()
        return importlib.import_module(f"tfmodels.{name}")
    raise AttributeError(f"module 'tfmodels' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES, *_PACKAGES})


# Keras can open a saved model only once it knows our layers, whichever is imported first.
wrapt.register_post_import_hook(lambda _: importlib.import_module("tfmodels.layers"), "keras")
