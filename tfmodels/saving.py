"""The `.keras` file."""

from pathlib import Path

import keras

from tfmodels.errors import InputError
from tfmodels.files import PathLike, replacing
from tfmodels.layers.decide import Decide


def save_model(model: keras.Model, path: PathLike) -> None:
    with replacing(path) as draft:
        model.save(named := draft.with_suffix(".keras"))  # `path` may be a link to another name
        named.replace(draft)


def load_model(path: PathLike) -> keras.Model:
    """Open a file that `read_card` has checked, without running any code from it."""
    path = Path(path).expanduser()
    try:
        return keras.saving.load_model(path, compile=False, safe_mode=True)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"{path} cannot be opened: {str(error).splitlines()[0]}") from error


def decider(model: keras.Model) -> Decide:
    """The layer that holds a saved model's schema and card."""
    for layer in model.layers:
        if isinstance(layer, Decide):
            return layer
    raise InputError(f"The model {model.name!r} was not trained by a tfmodels.Classifier.")
