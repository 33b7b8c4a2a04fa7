"""Running a saved model, or a part of it, over a table's rows."""

import contextlib
import functools
from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import tensorflow as tf

from tfmodels.assemble import Parts, take_apart, tap
from tfmodels.data.pictures import read_picture
from tfmodels.data.pipeline import sorted_batches
from tfmodels.data.rows import Rows
from tfmodels.progress import progress
from tfmodels.saving import decider
from tfmodels.schema import Schema
from tfmodels.training.precision import building, computing_in, frozen_policy

_LIGHT_BATCH, _HEAVY_BATCH = 128, 16


class Runner:
    """Gives a model's own numbers, faster than `predict`: texts of like length go together."""

    def __init__(self, model: keras.Model, schema: Schema, batch_size: int) -> None:
        self._domains = ("", *schema.domains)
        self._batch_size = batch_size
        self._shapes = {name: output.shape[1:] for name, output in model.output.items()}
        self._inputs = list(model.input)

        def run(inputs: dict[str, tf.Tensor]) -> list[tf.Tensor]:
            outputs = model(inputs, training=False)
            return [outputs[name] for name in self._shapes]

        signature = [{name: tf.TensorSpec([None], tf.string) for name in model.input}]
        self._run = tf.function(run, signature, autograph=False).get_concrete_function()

    def __call__(self, rows: Rows) -> dict[str, np.ndarray]:
        results = {name: np.zeros((len(rows), *x), "float32") for name, x in self._shapes.items()}

        def run(batch: np.ndarray) -> int:
            chosen = rows[batch]
            pictures = {paths: read_picture(paths) for paths in set(chosen.pictures)}
            columns = {
                "text": chosen.texts,
                "domain": [self._domains[id_] for id_ in chosen.domains],
                "image": [pictures[paths] for paths in chosen.pictures],
            }
            outputs = self._run({name: tf.constant(columns[name]) for name in self._inputs})
            for result, output in zip(results.values(), outputs, strict=True):
                result[batch] = output
            return len(batch)

        batches = sorted_batches(np.array([len(text) for text in rows.texts]), self._batch_size)
        if len(batches) == 1:
            run(batches[0])
        else:
            # Strings and the recurrence use one core each, so two batches run at a time.
            with ThreadPoolExecutor(2) as pool, progress("Predicting", total=len(rows)) as bar:
                for done in pool.map(run, batches):
                    bar.update(done)
        return results


class Trained:
    """A saved model, and the ways to run it. Each is traced when it is first used."""

    def __init__(self, model: keras.Model, precision: str = "float32") -> None:
        decide = decider(model)
        self.model = model
        self.schema, self.card, self.thresholds = decide.schema, decide.card, decide.thresholds
        heavy = self.schema.image or self.card["settings"]["encoder"]
        self._batch_size = _HEAVY_BATCH if heavy else _LIGHT_BATCH
        self._policy = frozen_policy(precision)
        self._exits = any(blend.quick_weights for blend in decide.blends)

    @functools.cached_property
    def parts(self) -> Parts:
        return take_apart(self.model)

    @functools.cached_property
    def probabilities(self) -> Runner:
        """For each task. With an early exit, only some of a batch reaches the network."""
        return self._runner(self.model, self._batch_size * (2 if self._exits else 1))

    @functools.cached_property
    def features(self) -> Runner:
        """The trunk's vector, as `features`."""
        return self._tapped(features=self.parts.network.output["features"])

    @functools.cached_property
    def attention(self) -> Runner | None:
        """Each query's weights on the picture's regions, as `attention`, if the network has any."""
        for layer in self.parts.network.layers:
            if layer.name == "picture-attention":
                return self._tapped(attention=layer.output[1])
        return None

    def _tapped(self, **tensors: keras.KerasTensor) -> Runner:
        with building(seed=0):
            return self._runner(tap(self.parts, tensors), self._batch_size)

    def _runner(self, model: keras.Model, batch_size: int) -> Runner:
        with contextlib.ExitStack() as stack:
            for layer in model._flatten_layers():
                if isinstance(layer, keras.Model) and layer.name in ("bert", "regions"):
                    stack.enter_context(computing_in(self._policy, layer))
            return Runner(model, self.schema, batch_size)
