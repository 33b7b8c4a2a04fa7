"""The product's front door.

TensorFlow takes seconds to import, so it is imported only once a table has passed its checks.
"""

from __future__ import annotations

import dataclasses
import math
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import tfmodels
from tfmodels.data.examples import Examples, read_examples
from tfmodels.data.inference import Columns, column_names, infer_schema
from tfmodels.data.labels import read_answers, read_labels
from tfmodels.data.reading import TableLike, read_table
from tfmodels.data.rows import Rows, check_answerable, picture_digests, read_rows
from tfmodels.data.table import Table
from tfmodels.errors import InputError, listing, suggestion
from tfmodels.evaluation.predictions import Choices, choose, prediction_frame
from tfmodels.evaluation.report import Report, make_report
from tfmodels.files import PathLike, check_writable, writable_folder
from tfmodels.progress import log
from tfmodels.schema import Label, Schema

if TYPE_CHECKING:
    import keras

    from tfmodels.serving import Runner
    from tfmodels.training.settings import Settings

PRECISIONS = ("auto", "float32", "mixed_float16", "mixed_bfloat16")

_ROLES = ("text", "label", "domain", "hierarchy", "multi_label", "image")


@dataclass(eq=False)
class Classifier:
    """Learns a table's label columns from its text and pictures.

    Args:
        text: Text columns, joined with a space. Those after the first may be empty or absent
            at prediction.
        label: Columns with one label a row. An empty cell means "not labelled".
        domain: A column. Each domain gets its own head for each label column.
        hierarchy: Label columns, from coarse to fine.
        multi_label: Columns whose cells hold lists, or labels separated by `|`.
        image: A column of picture paths, several separated by `|`.
        image_root: Where a DataFrame's paths start. A file's start from its own folder.
        model: From the zoo; by default `mtl_rc`, or `coattention` with `image`.
        preset: `default`, the best that we know, or `paper`.
        options: The builder's own keywords.
        encoder: A pretrained BERT in place of the embedding, as a Hugging Face name or a folder.
        fine_tune: Whether to train that encoder too.
        image_encoder: VGG16's weights, as a Hugging Face name or a folder.
        vectors: A file of word vectors, as GloVe, word2vec or fastText text.
        max_tokens: A longer text keeps its start and its end.
        epochs: Exactly this many; by default, validation decides when to stop.
        learning_rate: Adam's; with `fine_tune`, the encoder's.
        batch_size: Rows in a training step.
        precision: By default `mixed_float16` on a GPU. The saved model is always float32.
        seed: The same seed gives the same model on the same machine.
    """

    text: Columns = None
    label: Columns = None
    _: KW_ONLY
    domain: str | None = None
    hierarchy: Columns = None
    multi_label: Columns = None
    image: str | None = None
    image_root: PathLike | None = None
    model: str | None = None
    preset: str = "default"
    options: Mapping[str, Any] | None = None
    encoder: PathLike | None = None
    fine_tune: bool = False
    image_encoder: PathLike | None = None
    vectors: PathLike | None = None
    max_tokens: int | None = None
    epochs: int | None = None
    learning_rate: float | None = None
    batch_size: int | None = None
    precision: str = "auto"
    seed: int = 0

    def __post_init__(self) -> None:
        self._runner: Runner | None = None

    def fit(
        self,
        table: TableLike,
        *,
        validation: TableLike | None = None,
        group: str | None = None,
        out: PathLike | None = None,
        log_dir: PathLike | None = None,
        cache_dir: PathLike | None = None,
        image_root: PathLike | None = None,
        encoding: str = "utf-8",
    ) -> Classifier:
        """Train on a DataFrame, or on a CSV, TSV, JSON Lines, Parquet or xlsx file.

        Args:
            table: The training rows. Those without a label still teach the embeddings.
            validation: Rows to validate on; by default, some of `table` are held out.
            group: A column. Rows that share a value in it are held out together.
            out: Where to save the model, which is checked before training starts.
            log_dir: A folder for TensorBoard.
            cache_dir: Keeps the features of frozen BERT and VGG16 for later runs.
            image_root: Where picture paths start, whatever the kind of table.
            encoding: Of a text file.
        """
        self._check_settings()
        if out is not None:
            _check_model_path(out)
        roles = {name: getattr(self, name) for name in _ROLES}
        columns = column_names(*roles.values())
        source = self._read(table, columns, image_root, encoding)
        schema = infer_schema(source, **roles)
        held_out = None
        if validation is not None:
            held_out = self._read(validation, columns, image_root, encoding)
        plain = self.preset == "paper"
        examples = read_examples(
            source,
            schema,
            validation=held_out,
            group=None if group is None else str(group),
            shorten=not plain,
            folds=10 if plain else None,
            seed=self.seed,
        )
        logs = None if log_dir is None else writable_folder(log_dir)
        cache = None if cache_dir is None else writable_folder(cache_dir)

        from tfmodels.assemble import assemble
        from tfmodels.serving import Runner
        from tfmodels.training.fit import fit
        from tfmodels.training.precision import building

        with tempfile.TemporaryDirectory() as scratch, building(int(self.seed)):
            settings = self._settings(examples, logs, cache or Path(scratch))
            log.info(_overview(schema, examples))
            parts, history = fit(schema, examples, settings)
            card = {"version": tfmodels.__version__, "settings": self._saved(), "history": history}
            self._runner = Runner(assemble(parts, card))
        if out is not None:
            self.save(out)
        return self

    def predict(
        self,
        table: TableLike | Table,
        *,
        image_root: PathLike | None = None,
        encoding: str = "utf-8",
    ) -> pd.DataFrame:
        """`COL_predicted` and `COL_confidence` for each label column, with the table's index."""
        source = self.read(table, image_root, encoding)
        return prediction_frame(self.schema, self._choose(source)[1]).set_axis(source.frame.index)

    def predict_proba(
        self, table: TableLike, *, image_root: PathLike | None = None, encoding: str = "utf-8"
    ) -> dict[str, pd.DataFrame]:
        """For each label column, a DataFrame whose columns are its labels."""
        source = self.read(table, image_root, encoding)
        _, probabilities = self._probabilities(source)
        return {
            name: pd.DataFrame(probabilities[name], source.frame.index, pd.Index(names, object))
            for name, names in labels(self.keras_model).items()
        }

    def evaluate(
        self, table: TableLike, *, image_root: PathLike | None = None, encoding: str = "utf-8"
    ) -> Report:
        """Score the predictions for the table's labelled rows."""
        source, schema = self.read(table, image_root, encoding), self.schema
        columns = [task.column for task in schema.tasks]
        if not any(map(source.has, columns)):
            raise source.missing(columns[0])
        rows, choices = self._choose(source)
        domains = None
        if schema.domain is not None and source.has(schema.domain):
            domains = read_labels(source, schema.domain)
        report = make_report(schema, read_answers(source, schema, rows.domains), choices, domains)
        if not report:
            raise InputError(f"{source.name} has no label in {listing(columns)} to compare with.")
        return report

    def save(self, path: PathLike) -> None:
        """Write the whole model as one `.keras` file."""
        from tfmodels.saving import save_model

        _check_model_path(path)
        save_model(self.keras_model, path)

    def read(
        self, table: TableLike | Table, image_root: PathLike | None = None, encoding: str = "utf-8"
    ) -> Table:
        """Open a table as `predict` does."""
        if isinstance(table, Table):
            return table
        return self._read(table, self.schema.columns, image_root, encoding)

    @property
    def keras_model(self) -> keras.Model:
        """The model that `save` writes: from strings to a dict of probabilities."""
        return self._fitted.model

    @property
    def schema(self) -> Schema:
        return self._fitted.schema

    @property
    def history(self) -> pd.DataFrame:
        """The network's training and validation figures, one row an epoch."""
        history = pd.DataFrame(self._fitted.decide.card["history"])
        return history.set_axis(pd.RangeIndex(1, len(history) + 1, name="epoch"))

    @property
    def _fitted(self) -> Runner:
        if self._runner is None:
            raise InputError("This classifier is not trained yet. Call fit, or use tfmodels.load.")
        return self._runner

    def _read(
        self, table: TableLike, columns: Sequence[str], image_root: PathLike | None, encoding: str
    ) -> Table:
        if image_root is None and isinstance(table, pd.DataFrame):
            image_root = self.image_root
        return read_table(table, columns, encoding, image_root)

    def _probabilities(self, table: Table) -> tuple[Rows, dict[str, np.ndarray]]:
        rows = read_rows(table, self.schema)
        check_answerable(table, self.schema, rows)
        if any(rows.pictures):
            picture_digests(table, self.schema.image, rows.pictures)
        return rows, self._fitted.probabilities(rows)

    def _choose(self, table: Table) -> tuple[Rows, dict[str, Choices]]:
        rows, probabilities = self._probabilities(table)
        return rows, choose(self.schema, probabilities, self._fitted.thresholds)

    def _check_settings(self) -> None:
        for name, least in [("epochs", 1), ("batch_size", 1), ("max_tokens", 1), ("seed", 0)]:
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int | np.integer) and value >= least):
                raise InputError(f"{name} must be a whole number from {least}, not {value!r}.")
        if self.learning_rate is not None and not 0 < self.learning_rate < math.inf:
            raise InputError(f"learning_rate must be above 0, not {self.learning_rate!r}.")
        if self.precision not in PRECISIONS:
            hint = suggestion(self.precision, PRECISIONS)
            raise InputError(f"There is no precision {self.precision!r}. {hint}")
        if self.fine_tune and self.encoder is None:
            raise InputError("--fine-tune trains an encoder. Name one with --encoder.")
        if self.vectors is not None and self.encoder is not None:
            raise InputError("An encoder replaces word vectors. Give --encoder or --vectors.")

    def _settings(self, examples: Examples, log_dir: Path | None, cache_dir: Path) -> Settings:
        from tfmodels.models.zoo import checked_options, look_up
        from tfmodels.pretrained.vgg16 import IMAGENET_WEIGHTS
        from tfmodels.training.settings import FINE_TUNING_RATE, Settings

        name = self.model or ("mtl_rc" if self.image is None else "coattention")
        entry, preset = look_up(name, self.preset)
        if self.image is not None and preset.plain and not entry.reads_pictures:
            raise InputError(f"The paper's {name} reads no pictures. Leave out --image.")
        rate = self.learning_rate or (FINE_TUNING_RATE if self.fine_tune else preset.learning_rate)
        large = len(examples) >= 50_000  # larger batches are quicker, once there are steps enough
        return Settings(
            builder=entry.builder,
            options={**preset.options, **checked_options(entry.builder, self.options or {})},
            plain=preset.plain,
            width=preset.width,
            max_tokens=int(self.max_tokens or preset.max_tokens),
            max_encoder_tokens=int(self.max_tokens or preset.max_encoder_tokens),
            learning_rate=preset.learning_rate if self.fine_tune and not preset.plain else rate,
            encoder_rate=rate,
            batch_size=int(self.batch_size or preset.batch_size or (64 if large else 16)),
            epochs=self.epochs,
            seed=int(self.seed),
            precision=self.precision,
            encoder=None if self.encoder is None else os.fspath(self.encoder),
            fine_tune=self.fine_tune,
            image_encoder=os.fspath(self.image_encoder or IMAGENET_WEIGHTS),
            vectors=self.vectors,
            log_dir=log_dir,
            cache_dir=cache_dir,
        )

    def _saved(self) -> dict[str, Any]:
        """The settings as plain data, without the paths of this machine."""

        def plain(name: str, value: Any) -> Any:
            if name in _ROLES and value is not None:
                names = column_names(value)
                return names[0] if len(names) == 1 else names
            if name in ("encoder", "image_encoder", "vectors") and value is not None:
                path = Path(value).expanduser()
                return path.absolute().name if path.exists() else os.fspath(value)
            if name == "options":
                return {key: np.asarray(each).tolist() for key, each in (value or {}).items()}
            return value.item() if isinstance(value, np.generic) else value

        names = [field.name for field in dataclasses.fields(self) if field.name != "image_root"]
        return {name: plain(name, getattr(self, name)) for name in names}


def load(path: PathLike) -> Classifier:
    """Open a saved classifier. This needs no network, and runs no code from the file."""
    from tfmodels.saving import load_model
    from tfmodels.serving import Runner
    from tfmodels.training.precision import building

    with building(seed=0):
        runner = Runner(load_model(path))
    classifier = Classifier(**runner.decide.card["settings"])
    classifier._runner = runner
    return classifier


def labels(model: keras.Model | Classifier) -> dict[str, list[Label]]:
    """For each output of a saved model, the label of each of its columns."""
    from tfmodels.saving import decider

    schema = model.schema if isinstance(model, Classifier) else decider(model).schema
    return {task.name: list(task.labels) for task in schema.tasks}


def _check_model_path(path: PathLike) -> None:
    if Path(path).suffix != ".keras":
        raise InputError(f"A model's file name must end in .keras, which {path} does not.")
    check_writable(path)


def _overview(schema: Schema, examples: Examples) -> str:
    rows = len(np.unique(examples.origins[examples.final]))
    tasks = ", ".join(f"{task.name} ({len(task.labels):,} labels)" for task in schema.tasks)
    domains = f" in {len(schema.domains):,} domains" if schema.domains else ""
    others = (
        f" and {len(examples.corpus) - rows:,} unlabelled" if len(examples.corpus) > rows else ""
    )
    return f"Learning {tasks} from {rows:,} labelled{others} rows{domains}."
