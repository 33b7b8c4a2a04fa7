"""What happens around the steps of `fit`. Each callback sees what those before it did."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfmodels.errors import InputError
from tfmodels.progress import progress
from tfmodels.schema import Schema

Logs = dict[str, float]


class AverageWeights(keras.callbacks.Callback):
    """Between epochs, the model has the mean of its weights over the last one.

    That removes the noise of single steps as a falling learning rate would, with no need to know
    beforehand which epoch will be the last.
    """

    _SNAPSHOTS = 16

    def __init__(self) -> None:
        super().__init__()
        self._latest: list[np.ndarray] = []

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        for weight, value in zip(self.model.trainable_weights, self._latest, strict=bool(epoch)):
            weight.assign(value)
        self._sums: list[np.ndarray] = []
        self._count = 0
        self._next = self.params["steps"] // 2 if epoch == 0 else 0  # the start is far off

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if batch >= self._next:
            self._next = batch + max(4, self.params["steps"] // self._SNAPSHOTS)
            self._add()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._add()
        for weight, total in zip(self.model.trainable_weights, self._sums, strict=True):
            weight.assign(total / self._count)

    def _add(self) -> None:
        self._latest = [weight.numpy() for weight in self.model.trainable_weights]
        sums = self._sums or map(np.zeros_like, self._latest)
        self._sums = [total + value for total, value in zip(sums, self._latest, strict=True)]
        self._count += 1


class Measure(keras.callbacks.Callback):
    """Adds `validate`'s figures to an epoch's logs, and stops a run whose loss is not finite."""

    def __init__(self, validate: Callable[[], Logs]) -> None:
        super().__init__()
        self._validate = validate

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if not math.isfinite(logs["loss"]):
            raise InputError(
                f"The loss became {logs['loss']} in epoch {epoch + 1}, so nothing was saved. "
                "Try a lower --learning-rate, or --precision float32."
            )
        logs.update(self._validate())


class ProgressBar(keras.callbacks.Callback):
    """One bar for the whole run."""

    def __init__(self, label: str) -> None:
        super().__init__()
        self._label = label

    def on_train_begin(self, logs: Any = None) -> None:
        self._bar = progress(self._label, total=0, unit="step")

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._done = self._bar.total
        self._bar.total += self.params["steps"]
        self._bar.set_description(f"{self._label}, epoch {epoch + 1}", refresh=False)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._bar.update(min(self._done + batch + 1, self._bar.total) - self._bar.n)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        shown = [name for name in ("loss", "val_loss", "val_accuracy") if name in logs]
        self._bar.set_postfix({name: f"{logs[name]:.3f}" for name in shown}, refresh=False)

    def on_train_end(self, logs: Any = None) -> None:
        self._bar.close()


class TaskScalars(keras.callbacks.Callback):
    """Writes each task's loss and accuracy for TensorBoard, under the task's own name."""

    def __init__(self, log_dir: Path, schema: Schema) -> None:
        super().__init__()
        self._schema = schema
        self._writers = {
            prefix: tf.summary.create_file_writer(str(log_dir / run))
            for prefix, run in [("", "train"), ("val_", "validation")]
        }

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        for prefix, writer in self._writers.items():
            for task, output in self._schema.output_names.items():
                for metric in ("loss", "accuracy"):
                    # Keras leaves the name of a lone output out of its logs.
                    key = prefix + (f"{output}_{metric}" if len(self._schema.tasks) > 1 else metric)
                    if key in logs:
                        with writer.as_default():
                            tf.summary.scalar(f"{task}/{metric}", logs[key], epoch + 1)
            writer.flush()

    def on_train_end(self, logs: Any = None) -> None:
        for writer in self._writers.values():
            writer.close()
