"""The `.keras` file."""

import json
import zipfile
from pathlib import Path

import keras

from tfmodels.errors import InputError
from tfmodels.files import PathLike, replacing
from tfmodels.layers.decide import FORMAT_VERSION, Decide


def save_model(model: keras.Model, path: PathLike) -> None:
    with replacing(path) as draft:
        model.save(named := draft.with_suffix(".keras"))  # `path` may be a link to another name
        named.replace(draft)


def load_model(path: PathLike) -> keras.Model:
    """Open a file that `save_model` wrote, without running any code from it."""
    path = Path(path).expanduser()
    try:
        with zipfile.ZipFile(path) as archive:
            layers = json.loads(archive.read("config.json"))["config"].get("layers", [])
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise InputError(f"{path} is not a whole .keras file. Copy it again.") from error

    name = keras.saving.get_registered_name(Decide)
    versions = [x["config"]["format_version"] for x in layers if x.get("registered_name") == name]
    if not versions:
        raise InputError(f"{path} is a Keras model, but tfmodels did not train it.")
    if versions[0] > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {versions[0]}, and this tfmodels reads up to "
            f"{FORMAT_VERSION}. Upgrade tfmodels."
        )
    try:
        return keras.saving.load_model(path, compile=False, safe_mode=True)
    except (OSError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be opened: {str(error).splitlines()[0]}") from error


def decider(model: keras.Model) -> Decide:
    """The layer that holds a saved model's schema and card."""
    for layer in model.layers:
        if isinstance(layer, Decide):
            return layer
    raise InputError(f"The model {model.name!r} was not trained by a tfmodels.Classifier.")
