"""Training the network: the only part that meets `fit`."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfmodels.data.examples import Examples
from tfmodels.data.pipeline import batch_spec, gather, make_dataset, sorted_batches
from tfmodels.errors import InputError
from tfmodels.progress import progress
from tfmodels.schema import Schema
from tfmodels.training.blending import Truth, fit_weights
from tfmodels.training.board import Board
from tfmodels.training.cache import Features
from tfmodels.training.callbacks import AverageWeights, ProgressBar
from tfmodels.training.checkpoints import Checkpoints
from tfmodels.training.devices import Trainable, as_chief_has_it, for_devices
from tfmodels.training.optimizer import LazyAdam
from tfmodels.training.settings import Settings
from tfmodels.training.weights import class_weights

_MOST_EPOCHS = 60
_EPOCHS_WITHOUT_VALIDATION = 10
_PATIENCE_IN_STEPS = 100
_LEAST_GAIN = 0.005
_PREDICTION_BATCH = 128

type History = list[dict[str, float]]  # each epoch's figures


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


def best_epoch(history: History, least_gain: float = 0.0) -> int:
    """The last epoch, counted from 1, that beat the best before it by more than `least_gain`."""
    best, lowest = 0, math.inf
    for epoch, logs in enumerate(history, start=1):
        if logs["val_calibrated_loss"] < lowest - least_gain:
            best, lowest = epoch, logs["val_calibrated_loss"]
    return best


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

        self._strategy = network.distribute_strategy
        with self._strategy.scope():
            optimizer = LazyAdam(settings.learning_rate)
            if settings.fine_tune:
                factor = settings.encoder_rate / settings.learning_rate
                optimizer.scale_rate(network.get_layer("bert").trainable_weights, factor)
            if loss_scaling:
                optimizer = keras.optimizers.LossScaleOptimizer(optimizer)
            # The same layers under another model, so that no optimizer is saved with `network`.
            self._model = Trainable(network.input, network.output)
            compile_network(self._model, schema, optimizer)
            optimizer.build(self._model.trainable_weights)
        self._learnt = [*self._model.weights, *optimizer.variables]
        self._start = None if settings.fine_tune else _values(self._learnt)
        layers = self._model._flatten_layers()
        seeds = [generator.state for layer in layers for generator in layer._seed_generators]
        self._state = [*self._learnt, *seeds]
        self._checkpoints = Checkpoints(settings.checkpoint_dir, self._what_decides_a_run())
        signature = [batch_spec(gather(self._inputs, np.arange(1)))]
        self._predict = tf.function(
            lambda x: network(x, training=False), signature, autograph=False
        )

    def restart(self) -> None:
        assert self._start is not None, "a fine-tuned encoder is trained only once"
        _assign(self._learnt, self._start)

    def train(
        self,
        label: str,
        rows: np.ndarray,
        held_out: np.ndarray,
        epochs: int | None,
        board: Board | None = None,
    ) -> History:
        """Train on `rows` for `epochs`, or until `held_out` stops gaining."""
        settings, trainable = self._settings, self._model.trainable_weights
        run = self._checkpoints.read(label)
        dataset = make_dataset(
            self._inputs,
            self._targets,
            self._weights,
            settings.batch_size,
            settings.seed,
            self._one_of_each_origin(rows),
            groups=self._examples.rows.domains if settings.branches else None,
            passes=iter(lambda: len(run.history), None),
        )
        dataset = for_devices(dataset, self._strategy)
        stops = epochs is None and len(held_out) > 0
        most = epochs or (_MOST_EPOCHS if stops else _EPOCHS_WITHOUT_VALIDATION)
        patience = max(3 if settings.plain else 1, min(8, -(-_PATIENCE_IN_STEPS // len(dataset))))

        def since_best() -> int:
            least_gain = 0 if settings.plain else _LEAST_GAIN
            return len(run.history) - best_epoch(run.history, least_gain) if stops else 0

        if board is not None:
            board.graph(self._predict.get_concrete_function().graph)
        with progress(label, total=0, unit="step") as bar:
            while len(run.history) < most and since_best() < patience:
                bar.set_description(f"{label}, epoch {len(run.history) + 1}", refresh=False)
                _assign(self._state, run.latest)
                logs, run.latest = self._epoch(dataset, ProgressBar(bar), len(run.history) + 1)
                logs |= self._validate(held_out)
                agreed = as_chief_has_it(self._strategy, np.array(list(logs.values())))
                run.history.append(dict(zip(logs, agreed.tolist(), strict=True)))
                if not since_best():
                    run.best = _values(trainable)
                self._checkpoints.write(label, run)
                shown = ("loss", "val_loss", "val_accuracy")
                bar.set_postfix({k: x for k, x in run.history[-1].items() if k in shown}, False)
                if board is not None:
                    board.epoch(len(run.history), run.history[-1], settings.learning_rate)
        _assign(self._state, run.latest)
        _assign(trainable, run.best)
        return run.history

    def _epoch(
        self, dataset: tf.data.Dataset, bar: ProgressBar, number: int
    ) -> tuple[dict[str, float], list[np.ndarray]]:
        """Its logs, and the state to go on from. The model is left as it is to be judged."""
        average = AverageWeights(second_half=number == 1)  # the start is far off
        averages = not (self._settings.plain or self._settings.fine_tune)
        callbacks = [bar, *[average] * averages]
        fitted = self._model.fit(dataset, shuffle=False, verbose=0, callbacks=callbacks)
        logs = {name: float(value) for name, [value] in fitted.history.items()}
        latest = _values(self._state)
        weights = latest[: len(self._model.weights)]
        if not math.isfinite(logs["loss"]) or not all(np.isfinite(x).all() for x in weights):
            raise InputError(
                f"The loss became {logs['loss']} or a weight overflowed in epoch {number}, so "
                "nothing was saved. Try a lower --learning-rate, or --precision float32."
            )
        _assign(self._model.trainable_weights, average.mean)
        return logs, latest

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

    def _what_decides_a_run(self) -> Iterator[object]:
        examples = self._examples
        skipped = ["vectors", "encoder", "image_encoder", "cache_dir", "checkpoint_dir"]
        skipped += ["builder", "strategy"]
        for setting in dataclasses.fields(self._settings):
            if setting.name not in skipped:  # the weights and features tell more than their paths
                yield getattr(self._settings, setting.name)
        yield from (self._settings.builder.__name__, self._schema, *_values(self._state))
        yield from (examples.folds, examples.scored, examples.final, examples.origins)
        yield from (*self._targets.values(), *self._weights.values())
        for values in self._inputs.values():
            if isinstance(values, Features):
                yield [path and path.parts[-2:] for path in values.paths]
            else:
                yield from [values] if isinstance(values, np.ndarray) else values

    def _one_of_each_origin(self, rows: np.ndarray) -> Callable[[np.random.Generator], np.ndarray]:
        """An epoch sees each row once: whole, or with only its first text column."""

        def draw(generator: np.random.Generator) -> np.ndarray:
            shuffled = generator.permutation(rows)
            return shuffled[np.unique(self._examples.origins[shuffled], return_index=True)[1]]

        return draw

    def _validate(self, rows: np.ndarray) -> dict[str, float]:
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
                logs[f"val_{output}_{metric}"] = float(value)
                total = float(sum(each[metric] for each in each_task.values()))
                logs[f"val_{metric}"] = total / (len(each_task) if metric == "accuracy" else 1)
        return logs


def _values(variables: Sequence[keras.Variable]) -> list[np.ndarray]:
    return [variable.numpy() for variable in variables]


def _assign(variables: Sequence[keras.Variable], values: Sequence[np.ndarray]) -> None:
    """Without `values`, nothing changes."""
    for variable, value in zip(variables, values, strict=bool(values)):
        variable.assign(value)
