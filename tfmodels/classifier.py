"""The product's front door.

TensorFlow takes seconds to import, so it is imported only once a table has passed its checks.
"""

from __future__ import annotations

import contextlib
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tfmodels import configuration
from tfmodels.card import Card, read_card
from tfmodels.data.examples import Examples, read_examples
from tfmodels.data.growth import grow
from tfmodels.data.inference import Columns, column_names, infer_schema
from tfmodels.data.labels import read_answers, read_labels
from tfmodels.data.reading import TableLike, read_table
from tfmodels.data.rows import Rows, check_answerable, picture_digests, read_rows
from tfmodels.data.table import Table
from tfmodels.errors import InputError, listing
from tfmodels.evaluation.predictions import choose, prediction_frame
from tfmodels.evaluation.report import Report, make_report
from tfmodels.files import PathLike, check_writable, writable_folder
from tfmodels.progress import log
from tfmodels.schema import Label, Schema
from tfmodels.startup import start_tensorflow

if TYPE_CHECKING:
    import keras
    import tensorflow as tf

    from tfmodels.evaluation.explanation import Explanation
    from tfmodels.serving import Trained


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
        precision: By default mixed on a GPU. The saved model is always float32.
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
        self._trained: Trained | None = None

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
        strategy: tf.distribute.Strategy | None = None,
    ) -> Classifier:
        """Train on a DataFrame, or on a CSV, TSV, JSON Lines, Parquet or xlsx file.

        Args:
            table: The training rows. Those without a label still teach the embeddings.
            validation: Rows to validate on; by default, some of `table` are held out.
            group: A column. Rows that share a value in it are held out together.
            out: Where to save the model, which is checked before training starts. Until then,
                a hidden folder beside it lets the same call continue after a kill.
            log_dir: A folder for TensorBoard.
            cache_dir: Keeps the features of frozen BERT and VGG16 for later runs.
            image_root: Where picture paths start, whatever the kind of table.
            encoding: Of a text file.
            strategy: By default, the machines of `TF_CONFIG`, or else all of this one's GPUs.
        """
        configuration.check_settings(self)
        if out is not None:
            _check_model_path(out)
        source = self._read(table, self._columns, image_root, encoding)
        schema = infer_schema(source, **self._roles)
        if validation is not None:
            validation = self._read(validation, self._columns, image_root, encoding)
        plain = self.preset == "paper"
        examples = read_examples(
            source,
            schema,
            validation=validation,
            group=None if group is None else str(group),
            shorten=not plain,
            folds=10 if plain else None,
            seed=self.seed,
        )
        start_tensorflow()
        from tfmodels.training import devices

        strategy = strategy or devices.default_strategy()
        if not devices.is_chief(strategy):
            out = log_dir = None
        logs = None if log_dir is None else writable_folder(log_dir)
        cache = None if cache_dir is None else writable_folder(cache_dir)

        with _workplace(out) as folder, _building(self.seed):
            from tfmodels.training.finish import train

            checkpoints = None if out is None or devices.spans_machines(strategy) else folder
            settings = configuration.resolve(
                self, examples, cache or folder, checkpoint_dir=checkpoints, strategy=strategy
            )
            log.info(_overview(schema, examples))
            card = {
                "settings": configuration.as_data(self),
                "used": configuration.as_used(self, settings),
                "versions": configuration.versions(),
            }
            self._trained = train(schema, examples, settings, card, logs)
            if out is not None:
                self.save(out)
        return self

    def extend(
        self,
        table: TableLike,
        *,
        label: Columns = None,
        hierarchy: Columns = None,
        multi_label: Columns = None,
        out: PathLike | None = None,
        image_root: PathLike | None = None,
        encoding: str = "utf-8",
    ) -> Classifier:
        """Learn the table's new domains, and the new label columns that are named.

        What the model already predicts for its own domains stays exactly as it is. `out` is where
        to save the result.
        """
        added = {"label": label, "hierarchy": hierarchy, "multi_label": multi_label}
        if out is not None:
            _check_model_path(out)
        columns = column_names(self.schema.columns, *added.values())
        source = self._read(table, columns, image_root, encoding)
        schema, source = grow(self.schema, source, **added)
        examples = read_examples(source, schema, seed=self.seed)
        with _workplace(None) as folder, _building(self.seed):
            from tfmodels.training.finish import train_further

            log.info(_overview(schema, examples))
            settings = dict(self._fitted.card["settings"])
            for role, names in added.items():
                if names is not None:
                    settings[role] = list(column_names(settings[role], names))
            card = self._fitted.card | {"settings": settings, "versions": configuration.versions()}
            self._trained = train_further(self._fitted, schema, examples, card, folder)
        for role in added:
            setattr(self, role, settings[role])
        if out is not None:
            self.save(out)
        return self

    def audit(
        self,
        table: TableLike,
        *,
        group: str | None = None,
        cache_dir: PathLike | None = None,
        image_root: PathLike | None = None,
        encoding: str = "utf-8",
    ) -> pd.DataFrame:
        """The labels that are most likely wrong, and repeats that disagree, likeliest first.

        It needs no trained model. The arguments are those of `fit`.
        """
        configuration.check_settings(self)
        source = self._read(table, self._columns, image_root, encoding)
        schema = infer_schema(source, **self._roles)
        group = None if group is None else str(group)
        examples = read_examples(
            source, schema, group=group, shorten=False, folds=5, seed=self.seed
        )
        cache = None if cache_dir is None else writable_folder(cache_dir)
        with _workplace(None) as folder, _building(self.seed):
            from tfmodels.training.audit import audit
            from tfmodels.training.encoding import frozen_encoders, network_inputs

            if self._trained is None:
                encoders = frozen_encoders(schema, configuration.resolve(self, examples, folder))
            else:
                encoders = self._trained.parts.encoders
            inputs = network_inputs(encoders, examples, cache or folder, self.precision)
            return audit(source, schema, examples, encoders, inputs)

    def predict(
        self,
        table: TableLike,
        *,
        min_confidence: float = 0.0,
        top_k: int = 1,
        image_root: PathLike | None = None,
        encoding: str = "utf-8",
    ) -> pd.DataFrame:
        """`COL_predicted` and `COL_confidence` for each label column, with the table's index.

        A prediction is left empty below `min_confidence`. With `top_k`, the runners-up follow as
        `COL_predicted_2`, `COL_confidence_2` and so on.
        """
        configuration.check_whole("top_k", top_k, least=1)
        if not 0 <= min_confidence <= 1:
            raise InputError(f"min_confidence must be from 0 to 1, not {min_confidence!r}.")
        source, rows = self._rows(table, image_root, encoding)
        found, thresholds = self._fitted.probabilities(rows), self._fitted.thresholds
        frame = prediction_frame(self.schema, found, thresholds, min_confidence, top_k)
        return frame.set_axis(source.frame.index)

    def predict_proba(
        self, table: TableLike, *, image_root: PathLike | None = None, encoding: str = "utf-8"
    ) -> dict[str, pd.DataFrame]:
        """For each label column, a DataFrame whose columns are its labels."""
        source, rows = self._rows(table, image_root, encoding)
        found = self._fitted.probabilities(rows)
        return {
            task.name: pd.DataFrame(
                found[task.name], source.frame.index, pd.Index(task.labels, object)
            )
            for task in self.schema.tasks
        }

    def evaluate(
        self, table: TableLike, *, image_root: PathLike | None = None, encoding: str = "utf-8"
    ) -> Report:
        """Score the predictions for the table's labelled rows."""
        (source, rows), schema = self._rows(table, image_root, encoding), self.schema
        columns = [task.column for task in schema.tasks]
        if not any(map(source.has, columns)):
            raise source.missing(columns[0])
        choices = choose(schema, self._fitted.probabilities(rows), self._fitted.thresholds)
        domains = None
        if schema.domain is not None and source.has(schema.domain):
            domains = read_labels(source, schema.domain)
        report = make_report(schema, read_answers(source, schema, rows.domains), choices, domains)
        if not report:
            raise InputError(f"{source.name} has no label in {listing(columns)} to compare with.")
        return report

    def explain(
        self, table: TableLike, *, image_root: PathLike | None = None, encoding: str = "utf-8"
    ) -> Explanation:
        """The words that moved each prediction, and the regions of each picture attended to."""
        source, rows = self._rows(table, image_root, encoding)

        from tfmodels.evaluation.explanation import explain

        return explain(self._fitted, source, rows)

    def embed(
        self, table: TableLike, *, image_root: PathLike | None = None, encoding: str = "utf-8"
    ) -> np.ndarray:
        """The vector that the network's heads read, for each row. Compare them by cosine."""
        _, rows = self._rows(table, image_root, encoding)
        return self._fitted.features(rows)["features"]

    def save(self, path: PathLike) -> None:
        """Write the whole model as one `.keras` file."""
        _check_model_path(path)
        model = self.keras_model

        from tfmodels.saving import save_model

        save_model(model, path)
        log.info("Saved %s", path)

    def export(self, folder: PathLike) -> Path:
        """Write a TensorFlow Serving model as `folder/1`, or the next version. Gives its path."""
        trained = self._fitted

        from tfmodels.exporting import export

        return export(trained, folder)

    def info(self) -> Card:
        """The model card: inputs, tasks, labels, settings, validation scores and versions."""
        return Card(self.schema, self._fitted.card)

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
        return self.info().history

    def _repr_html_(self) -> str | None:
        return None if self._trained is None else self.info()._repr_html_()

    @property
    def _fitted(self) -> Trained:
        if self._trained is None:
            raise InputError("This classifier is not trained yet. Call fit, or use tfmodels.load.")
        return self._trained

    @property
    def _roles(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in configuration.ROLES}

    @property
    def _columns(self) -> tuple[str, ...]:
        return column_names(*self._roles.values())

    def _read(
        self, table: TableLike, columns: Sequence[str], image_root: PathLike | None, encoding: str
    ) -> Table:
        if image_root is None and isinstance(table, pd.DataFrame):
            image_root = self.image_root
        return read_table(table, columns, encoding, image_root)

    def _rows(
        self, table: TableLike, image_root: PathLike | None, encoding: str
    ) -> tuple[Table, Rows]:
        """A table to be answered, checked."""
        source = self._read(table, self.schema.columns, image_root, encoding)
        rows = read_rows(source, self.schema)
        check_answerable(source, self.schema, rows)
        if any(rows.pictures):
            picture_digests(source, self.schema.image, rows.pictures)
        return source, rows


def load(path: PathLike, *, precision: str = "float32") -> Classifier:
    """Open a saved classifier. This needs no network, and runs no code from the file.

    BERT and VGG16 will compute in `precision`, of which `auto` is this machine's fastest.
    """
    configuration.check_precision(precision)
    classifier = Classifier(**read_card(path).facts["settings"])
    with _building(seed=0):
        from tfmodels.saving import load_model
        from tfmodels.serving import Trained

        classifier._trained = Trained(load_model(path), precision)
    return classifier


def labels(model: keras.Model | Classifier) -> dict[str, list[Label]]:
    """For each output of a saved model, the label of each of its columns."""
    from tfmodels.saving import decider

    schema = model.schema if isinstance(model, Classifier) else decider(model).schema
    return {task.name: list(task.labels) for task in schema.tasks}


def _building(seed: int) -> contextlib.AbstractContextManager[None]:
    start_tensorflow()
    from tfmodels.training.precision import building

    return building(int(seed))


@contextlib.contextmanager
def _workplace(out: PathLike | None) -> Iterator[Path]:
    """A folder for features and checkpoints. Beside `out`, it outlasts a run that is cut short."""
    if out is None:
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch)
        return
    target = Path(out).expanduser().resolve()
    folder = writable_folder(target.with_name(f".{target.name}.unfinished"))
    try:
        yield folder
    except InputError:
        if not any(folder.glob("*.npz")):
            shutil.rmtree(folder)
        raise
    shutil.rmtree(folder, ignore_errors=True)


def _check_model_path(path: PathLike) -> None:
    if Path(path).suffix != ".keras":
        raise InputError(f"A model's file name must end in .keras, which {path} does not.")
    check_writable(path)


def _overview(schema: Schema, examples: Examples) -> str:
    rows = len(np.unique(examples.origins[examples.final]))
    tasks = ", ".join(
        f"{task.name} ({len(task.labels):,} labels)"
        for task in schema.tasks
        if examples.answers[task.name].labelled.any()
    )
    domains = len(np.unique(examples.rows.domains))
    where = f" in {domains:,} domains" if domains > 1 else ""
    others = (
        f" and {len(examples.corpus) - rows:,} unlabelled" if len(examples.corpus) > rows else ""
    )
    return f"Learning {tasks} from {rows:,} labelled{others} rows{where}."
