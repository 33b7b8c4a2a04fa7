"""What `--log-dir` shows in TensorBoard."""

import contextlib
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf
from PIL import Image

from tfmodels.assemble import Parts
from tfmodels.evaluation.report import Report
from tfmodels.layers.words import FIRST_WORD
from tfmodels.schema import Schema

_WORDS_PROJECTED = 5_000


class Board:
    """The runs `train` and `validation` hold the network's epochs; `folder` itself, the result."""

    def __init__(self, folder: Path, schema: Schema) -> None:
        self._folder = folder
        self._schema = schema
        self._writers: dict[str, Any] = {}

    def close(self) -> None:
        for writer in self._writers.values():
            writer.close()

    def graph(self, graph: tf.Graph) -> None:
        with self._writing("train"):
            tf.summary.graph(graph)

    def epoch(self, number: int, logs: Mapping[str, float], learning_rate: float) -> None:
        """Each task's loss and accuracy, under the task's own name."""
        for prefix, run in [("", "train"), ("val_", "validation")]:
            with self._writing(run):
                if not prefix:
                    tf.summary.scalar("learning rate", learning_rate, number)
                for task, output in self._schema.output_names.items():
                    for metric in ("loss", "accuracy"):
                        # Keras leaves the name of a lone output out of its logs.
                        name = f"{output}_{metric}" if len(self._schema.tasks) > 1 else metric
                        if prefix + name in logs:
                            tf.summary.scalar(f"{task}/{metric}", logs[prefix + name], number)

    def scores(self, settings: Mapping[str, Any], report: Report) -> None:
        """The whole model's validation scores, beside the settings by which runs are compared."""
        from tensorboard.plugins.hparams import api as hparams

        from tfmodels.evaluation.plots import as_pixels, confusion_figure

        plain = (bool, int, float, str)
        with self._writing():
            hparams.hparams(
                {name: x if isinstance(x, plain) else str(x) for name, x in settings.items()},
                trial_id=self._folder.resolve().name,
            )
            for name, task in report.items():
                for metric in ("accuracy", "macro_f1", "calibration_error"):
                    tf.summary.scalar(f"{name}/final {metric}", task.overall[metric], 0)
                if len(task.confusion):
                    picture = as_pixels(confusion_figure(task.confusion))
                    tf.summary.image(f"{name}/confusion", picture[None], 0)

    def mistakes(self, mistakes: Mapping[str, pd.DataFrame]) -> None:
        for name, table in mistakes.items():
            lines = [
                f"{row.label}, predicted {row.predicted} at {row.confidence:.2f}:\n"
                + textwrap.fill(textwrap.shorten(row.text, 10**6)[:600], 90)
                for row in table.itertuples()
            ]
            # Indented, it is a code block, in which users' text is never Markdown.
            block = "\n".join(f"    {line}" for line in "\n\n".join(lines).splitlines())
            with self._writing():
                tf.summary.text(f"{name}/worst mistakes", block or "None.", 0)

    def attention(self, pictures: list[Image.Image]) -> None:
        with self._writing():
            tf.summary.image("attention", np.array(pictures), 0, max_outputs=len(pictures))

    def embedding(self, parts: Parts) -> None:
        """The commonest words' vectors. An encoder has none of its own."""
        from tensorboard.plugins import projector

        layers = {layer.name: layer for layer in parts.network.layers}
        if parts.encoders.word_ids is None or "embedding" not in layers:
            return
        words = parts.encoders.word_ids.vocabulary[:_WORDS_PROJECTED]
        vectors = layers["embedding"].get_weights()[0][FIRST_WORD : FIRST_WORD + len(words)]
        np.savetxt(self._folder / "vectors.tsv", vectors, "%.4f", "\t")
        (self._folder / "words.tsv").write_text("\n".join(words) + "\n", encoding="utf-8")
        config = projector.ProjectorConfig()
        config.embeddings.add(
            tensor_name="words", tensor_path="vectors.tsv", metadata_path="words.tsv"
        )
        projector.visualize_embeddings(str(self._folder), config)

    @contextlib.contextmanager
    def _writing(self, run: str = "") -> Iterator[None]:
        if run not in self._writers:
            self._writers[run] = tf.summary.create_file_writer(str(self._folder / run))
        with self._writers[run].as_default():
            yield
        self._writers[run].flush()
