"""A TensorFlow Serving model that answers with labels."""

import tempfile
from pathlib import Path

import keras
import tensorflow as tf

from tfmodels.data.cells import SEPARATOR
from tfmodels.evaluation.predictions import choose, result_columns
from tfmodels.files import PathLike, reported, writable_folder
from tfmodels.layers import NgramLinear
from tfmodels.layers.base import Tensor
from tfmodels.progress import silenced
from tfmodels.schema import Task
from tfmodels.serving import Trained


def export(trained: Trained, out: PathLike) -> Path:
    """Write the next version in `out`, which a running server then picks up whole."""
    folder, schema = writable_folder(out), trained.schema

    def serve(**inputs: Tensor) -> dict[str, Tensor]:
        choices = choose(schema, trained.model(inputs), trained.thresholds, keras.ops)
        outputs = {}
        for task in schema.tasks:
            predicted, confidence = result_columns(task)
            outputs[predicted] = _spelt(task, choices[task.name].chosen)
            outputs[confidence] = choices[task.name].confidence
        return outputs

    specs = {name: tf.TensorSpec([None], tf.string, name) for name in trained.model.input}
    signature = tf.function(serve, autograph=False).get_concrete_function(**specs)
    root, layers = tf.Module(), trained.model._flatten_layers()
    root.weights = signature.variables
    root.tables = [layer.positions for layer in layers if isinstance(layer, NgramLinear)]
    versions = [int(path.name) for path in folder.iterdir() if path.name.isdecimal()]
    target = folder / str(max(versions, default=0) + 1)
    with reported(out), tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
        try:
            with silenced("tensorflow"), silenced("absl"):  # they speak of the draft
                tf.saved_model.save(root, str(draft := Path(scratch, "model")), signature)
        except tf.errors.OpError as error:
            raise OSError(error.message) from error
        draft.rename(target)
    return target


def _spelt(task: Task, chosen: Tensor) -> Tensor:
    """Labels as `predict` writes them to CSV."""
    names = ["" if label is None else str(label) for label in task.labels]
    if task.multi_label:
        rows = tf.ragged.boolean_mask(tf.broadcast_to(names, tf.shape(chosen)), chosen)
        return tf.strings.reduce_join(rows, axis=1, separator=SEPARATOR)
    return tf.gather(["", *names], chosen + 1)
