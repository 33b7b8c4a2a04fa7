"""A run's state after each epoch, from which the same command continues after a kill."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import tfmodels
from tfmodels.files import replacing
from tfmodels.progress import log


@dataclass
class Run:
    """One training of the network.

    Attributes:
        history: The figures of each finished epoch.
        latest: The weights, the optimizer's state and the random state to go on from.
        best: The trainable weights to end with.
    """

    history: list[dict[str, float]] = field(default_factory=list)
    latest: list[np.ndarray] = field(default_factory=list)
    best: list[np.ndarray] = field(default_factory=list)


class Checkpoints:
    """Keeps runs in `folder`, if there is one, under a hash of all that they `depend` on."""

    def __init__(self, folder: Path | None, depend: Iterable[object]) -> None:
        self._folder = folder
        if folder is None:
            return
        hasher = hashlib.sha256(tfmodels.__version__.encode())
        for each in depend:
            part = each.tobytes() if isinstance(each, np.ndarray) else repr(each).encode()
            hasher.update(len(part).to_bytes(8) + part)
        self._key = hasher.hexdigest()[:24]
        stale = [path for path in folder.glob("*.npz") if not path.name.startswith(self._key)]
        if stale:
            log.warning(
                "The table or a setting differs from the unfinished run's: starting afresh."
            )
        for path in stale:
            path.unlink()

    def read(self, label: str) -> Run:
        if self._folder is None or not self._path(label).exists():
            return Run()
        with np.load(self._path(label)) as saved:
            history, count = json.loads(saved["history"].item()), saved["count"].item()
            values = [saved[f"arr_{index}"] for index in range(len(saved) - 2)]
        log.info("%s: continuing after epoch %d.", label, len(history))
        return Run(history, values[:count], values[count:])

    def write(self, label: str, run: Run) -> None:
        if self._folder is not None:
            with replacing(self._path(label)) as draft:
                history = json.dumps(run.history)
                np.savez(draft, *run.latest, *run.best, history=history, count=len(run.latest))

    def _path(self, label: str) -> Path:
        return Path(self._folder or "", f"{self._key} {label}.npz")
