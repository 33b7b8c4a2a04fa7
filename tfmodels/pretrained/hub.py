"""Finding a pretrained network's files, in a folder or on Hugging Face."""

import hashlib
import warnings
from pathlib import Path

import huggingface_hub
import keras
import numpy as np
import safetensors
from tqdm import TqdmWarning

from tfmodels.errors import InputError
from tfmodels.progress import Bar


def fetch(source: str, *patterns: str) -> Path:
    """The folder `source`, or one that holds the matching files of the hub's model `source`."""
    folder = Path(source).expanduser()
    if folder.is_dir():
        return folder
    try:
        with warnings.catch_warnings(action="ignore", category=TqdmWarning):  # about widgets
            download = huggingface_hub.snapshot_download
        return Path(download(source, allow_patterns=list(patterns), tqdm_class=Bar))
    except Exception as error:  # the hub's client and its HTTP library share no base class
        reason = str(error).strip().splitlines()[0]
        raise InputError(
            f"{source!r} is not a folder, and downloading it from Hugging Face failed ({reason}). "
            "Check the name, or copy the model's files to this machine and give their folder."
        ) from error


def read_weights(source: str, containing: str = "") -> dict[str, np.ndarray]:
    """The tensors of `source` whose names hold `containing`."""
    path = fetch(source, "model.safetensors") / "model.safetensors"
    if not path.is_file():
        raise InputError(
            f"{source} has no model.safetensors. A pytorch_model.bin can run code when it is "
            "opened, so convert it once, where PyTorch is installed, and give the new folder:\n"
            f"  for part in (transformers.AutoModel, transformers.AutoTokenizer):\n"
            f"      part.from_pretrained({source!r}).save_pretrained('converted')"
        )
    try:
        with safetensors.safe_open(path, "numpy") as file:
            names = file.keys()
            return {name: file.get_tensor(name) for name in names if containing in name}
    except safetensors.SafetensorError as error:
        raise InputError(f"{path} is damaged ({error}). Fetch it again.") from error


def digest(model: keras.Model) -> str:
    """Tells networks apart by their weights, whatever they are called or wherever they lie."""
    hasher = hashlib.sha256()
    for weight in model.weights:
        hasher.update(weight.numpy().tobytes())
    return hasher.hexdigest()
