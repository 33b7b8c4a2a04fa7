"""Training the network: the only part that meets `fit`."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfmodels.data.examples import Examples
from tfmodels.data.pipeline import batch_spec, gather, make_dataset, sorted_batches
from tfmodels.schema import Schema
from tfmodels.training import callbacks
from tfmodels.training.blending import Truth, fit_weights
from tfmodels.training.optimizer import LazyAdam
from tfmodels.training.settings import Settings
from tfmodels.training.weights import class_weights

_MOST_EPOCHS = 60
_EPOCHS_WITHOUT_VALIDATION = 10
_PATIENCE_IN_STEPS = 100
_LEAST_GAIN = 0.005
_PREDICTION_BATCH = 128


def compile_network(network: keras.Model, schema: Schema, optimizer: Any = None) -> None:
    """Give a builder's model the loss and the accuracy that suit each task."""
    losses, metrics = {}, {}
    for task in schema.tasks:
        name = schema.output_names[task.name]
        if task.multi_label:
            losses[name] = _summed_binary_crossentropy
            metrics[name] = keras.metrics.BinaryAccuracy("accuracy", threshold=1e-6)
        else:
            losses[name] = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
            metrics[name] = keras.metrics.SparseCategoricalAccuracy("accuracy")
    network.compile(optimizer or LazyAdam(), losses, weighted_metrics=metrics, jit_compile=False)


def _summed_binary_crossentropy(targets: Any, logits: Any) -> Any:
    # Keras's mean over labels would let a single-label task drown this one.
    return keras.ops.sum(keras.ops.binary_crossentropy(targets, logits, from_logits=True), axis=-1)


class Trainer:
    """Trains one network several times from the same start, and traces it only once."""

    def __init__(
        self,
        network: keras.Model,
        schema: Schema,
        examples: Examples,
        inputs: dict[str, Any],
        settings: Settings,
        loss_scaling: bool,
    ) -> None:
        self._schema, self._examples, self._settings = schema, examples, settings
        self._inputs = {name: inputs[name] for name in network.input}
        self._lengths = np.array([len(tokens) for tokens in inputs["tokens"]])
        self._targets, self._weights = {}, {}
        for task in schema.tasks:
            answers, name = examples.answers[task.name], schema.output_names[task.name]
            self._targets[name] = answers.targets
            plain = answers.labelled.astype("float32")
            self._weights[name] = plain if settings.plain else class_weights(task, answers)

        optimizer = LazyAdam(settings.learning_rate)
        if settings.fine_tune:
            factor = settings.encoder_rate / settings.learning_rate
            optimizer.scale_rate(network.get_layer("bert").trainable_weights, factor)
        if loss_scaling:
            optimizer = keras.optimizers.LossScaleOptimizer(optimizer)
        # The same layers under another model, so that no optimizer is saved with `network`.
        self._model = keras.Model(network.input, network.output)
        compile_network(self._model, schema, optimizer)
        optimizer.build(self._model.trainable_weights)
        self._state = [*self._model.weights, *optimizer.variables]
        self._start = None if settings.fine_tune else [each.numpy() for each in self._state]
        signature = [batch_spec(gather(self._inputs, np.arange(1)))]
        self._predict = tf.function(
            lambda x: network(x, training=False), signature, autograph=False
        )

    def restart(self) -> None:
        assert self._start is not None, "a fine-tuned encoder is trained only once"
        for variable, value in zip(self._state, self._start, strict=True):
            variable.assign(value)

    def train(
        self, label: str, rows: np.ndarray, held_out: np.ndarray, epochs: int | None, log: bool
    ) -> dict[str, list[float]]:
        """Train on `rows` for `epochs`, or until `held_out` stops gaining. Gives the history."""
        settings = self._settings
        dataset = make_dataset(
            self._inputs,
            self._targets,
            self._weights,
            settings.batch_size,
            settings.seed,
            self._one_of_each_origin(rows),
        )
        watchers = [] if settings.plain or settings.fine_tune else [callbacks.AverageWeights()]
        watchers += [callbacks.Measure(lambda: self._validate(held_out))]
        watchers += [callbacks.ProgressBar(label)]
        if log and settings.log_dir is not None:
            watchers.append(callbacks.TaskScalars(settings.log_dir, self._schema))
        if epochs is None and len(held_out):
            patience = max(
                3 if settings.plain else 1, min(8, -(-_PATIENCE_IN_STEPS // len(dataset)))
            )
            watchers.append(
                keras.callbacks.EarlyStopping(
                    "val_calibrated_loss",
                    min_delta=0 if settings.plain else _LEAST_GAIN,
                    patience=patience,
                    mode="min",
                    restore_best_weights=True,
                )
            )
        most = epochs or (_MOST_EPOCHS if len(held_out) else _EPOCHS_WITHOUT_VALIDATION)
        run = self._model.fit(dataset, epochs=most, shuffle=False, verbose=0, callbacks=watchers)
        return {name: [float(x) for x in values] for name, values in run.history.items()}

    def logits(self, rows: np.ndarray, pictures: bool = True) -> dict[str, np.ndarray]:
        """For each task, by its name."""
        tasks, names = self._schema.tasks, self._schema.output_names
        logits = {task.name: np.zeros((len(rows), len(task.labels)), "float32") for task in tasks}
        for positions in sorted_batches(self._lengths[rows], _PREDICTION_BATCH):
            batch = gather(self._inputs, rows[positions])
            if not pictures and "picture" in batch:
                batch["picture"][:] = 0
            outputs = self._predict(batch)
            for task in tasks:
                logits[task.name][positions] = outputs[names[task.name]]
        return logits

    def _one_of_each_origin(self, rows: np.ndarray) -> Callable[[np.random.Generator], np.ndarray]:
        """An epoch sees each row once: whole, or with only its first text column."""

        def draw(generator: np.random.Generator) -> np.ndarray:
            shuffled = generator.permutation(rows)
            return shuffled[np.unique(self._examples.origins[shuffled], return_index=True)[1]]

        return draw

    def _validate(self, rows: np.ndarray) -> callbacks.Logs:
        logits, each_task = self.logits(rows), {}
        for task in self._schema.tasks:
            labelled = self._examples.answers[task.name].labelled[rows]
            if labelled.any():
                truth = Truth.of(self._schema, task, self._examples, rows[labelled])
                scores = logits[task.name][labelled]
                each_task[self._schema.output_names[task.name]] = {
                    "loss": truth.loss(scores)[0] / len(scores),
                    "accuracy": truth.hits(scores).mean(),
                    # A network grows too sure of itself well before it stops improving, so
                    # stopping goes by the loss at the best temperature.
                    "calibrated_loss": fit_weights(scores[None], truth, np.ones(1))[2],
                }
        logs = {}
        for output, figures in each_task.items():
            for metric, value in figures.items():
                logs[f"val_{output}_{metric}"] = value
                total = sum(each[metric] for each in each_task.values())
                logs[f"val_{metric}"] = total / (len(each_task) if metric == "accuracy" else 1)
        return logs
