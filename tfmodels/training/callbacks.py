"""What happens around the steps of an epoch."""

from typing import Any

import keras
import numpy as np
from tqdm import tqdm


class AverageWeights(keras.callbacks.Callback):
    """Finds the `mean` of the trainable weights over an epoch, or its second half.

    That removes the noise of single steps as a falling learning rate would, with no need to know
    beforehand which epoch will be the last.
    """

    _SNAPSHOTS = 16

    def __init__(self, second_half: bool) -> None:
        super().__init__()
        self._second_half = second_half
        self._sums: list[np.ndarray] = []
        self._count = 0

    @property
    def mean(self) -> list[np.ndarray]:
        return [total / self._count for total in self._sums]

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._next = self.params["steps"] // 2 if self._second_half else 0

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if batch >= self._next:
            self._next = batch + max(4, self.params["steps"] // self._SNAPSHOTS)
            self._add()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._add()

    def _add(self) -> None:
        latest = [weight.numpy() for weight in self.model.trainable_weights]
        sums = self._sums or map(np.zeros_like, latest)
        with np.errstate(over="ignore", invalid="ignore"):  # a run that diverges is stopped
            self._sums = [total + value for total, value in zip(sums, latest, strict=True)]
        self._count += 1


class ProgressBar(keras.callbacks.Callback):
    """Adds an epoch's steps to a bar that spans the run."""

    def __init__(self, bar: tqdm) -> None:
        super().__init__()
        self._bar = bar

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._done = self._bar.total
        self._bar.total += self.params["steps"]

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._bar.update(min(self._done + batch + 1, self._bar.total) - self._bar.n)
