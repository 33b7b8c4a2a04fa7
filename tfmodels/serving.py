"""Running a saved model over a table's rows."""

from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import tensorflow as tf

from tfmodels.data.pictures import read_picture
from tfmodels.data.pipeline import sorted_batches
from tfmodels.data.rows import Rows
from tfmodels.progress import progress
from tfmodels.saving import decider

_LIGHT_BATCH, _HEAVY_BATCH = 128, 16


class Runner:
    """Gives the model's own numbers, faster than `predict`: texts of like length go together."""

    def __init__(self, model: keras.Model) -> None:
        self.model = model
        self.decide = decider(model)
        self.schema = self.decide.schema
        heavy = self.schema.image or self.decide.card["settings"]["encoder"]
        self._batch_size = _HEAVY_BATCH if heavy else _LIGHT_BATCH

        def run(inputs: dict[str, tf.Tensor]) -> list[tf.Tensor]:
            outputs = model(inputs, training=False)
            return [outputs[task.name] for task in self.schema.tasks]

        signature = [{name: tf.TensorSpec([None], tf.string) for name in model.input}]
        self._run = tf.function(run, signature, autograph=False).get_concrete_function()

    @property
    def thresholds(self) -> dict[str, float]:
        pairs = zip(self.schema.leaves, self.decide.blends, strict=True)
        return {task.name: blend.threshold for task, blend in pairs}

    def probabilities(self, rows: Rows) -> dict[str, np.ndarray]:
        tasks = self.schema.tasks
        results = [np.zeros((len(rows), len(task.labels)), "float32") for task in tasks]
        domains = ("", *self.schema.domains)

        def run(batch: np.ndarray) -> int:
            chosen = rows[batch]
            columns = {
                "text": chosen.texts,
                "domain": [domains[id_] for id_ in chosen.domains],
                "image": [read_picture(paths) if paths else b"" for paths in chosen.pictures],
            }
            outputs = self._run({name: tf.constant(columns[name]) for name in self.model.input})
            for result, output in zip(results, outputs, strict=True):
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
        return {task.name: result for task, result in zip(tasks, results, strict=True)}
