"""The examples that a model is trained and validated on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tfmodels.data.cells import as_text, label_key
from tfmodels.data.labels import Answers, read_answers
from tfmodels.data.rows import Rows, check_answerable, picture_digests, read_rows
from tfmodels.data.splits import ALWAYS_TRAINED, assign_folds, connect, first_copies, repeat_key
from tfmodels.data.table import Table
from tfmodels.errors import InputError, listing
from tfmodels.progress import log
from tfmodels.schema import Schema, Task

type Splits = list[tuple[np.ndarray, np.ndarray]]

_LARGE = 10_000  # rows, from which a tenth is enough to validate on, rather than a fifth


@dataclass(frozen=True)
class Examples:
    """Each labelled row, and once more with only its first text column if it has others.

    Attributes:
        rows: The inputs.
        answers: The labels, for each task.
        digests: Identify each example's picture.
        origins: The whole example that each one came from. Those of one row share a fold.
        positions: Where each one stands in its table.
        repeats: Equal for those of the training table that have the same text and picture.
        folds: The fold that each example is held out in, or `ALWAYS_TRAINED`.
        scored: Whether it counts when held out. Of a much repeated row, only a few copies do.
        final: Whether the example may be trained on at all: a validation table's may not.
        corpus: Every text of the training table, labelled or not.
    """

    rows: Rows
    answers: dict[str, Answers]
    digests: list[str]
    origins: np.ndarray
    positions: np.ndarray
    repeats: np.ndarray
    folds: np.ndarray
    scored: np.ndarray
    final: np.ndarray
    corpus: list[str]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def shortened(self) -> np.ndarray:
        """Whether each example is another one with only its first text column."""
        return self.origins != np.arange(len(self))

    def splits(self, among: np.ndarray, enough: int, parts: Sequence[np.ndarray] = ()) -> Splits:
        """(training, held-out) examples out of the mask `among`, fold after fold.

        They end once `enough` rows are held out, in each of the masks `parts` if there are any.
        """
        splits, done = [], np.zeros(len(self), bool)
        for fold in np.unique(self.folds[among & (self.folds != ALWAYS_TRAINED)]):
            held_out = among & (self.folds == fold) & self.scored
            if held_out.any():
                splits.append(
                    (np.flatnonzero(among & (self.folds != fold)), np.flatnonzero(held_out))
                )
            done |= held_out & ~self.shortened
            if all(np.sum(done & part) >= enough for part in parts or [among]):
                break
        return splits


def read_examples(
    table: Table,
    schema: Schema,
    *,
    validation: Table | None = None,
    group: str | None = None,
    shorten: bool = True,
    folds: int | None = None,
    seed: int = 0,
) -> Examples:
    """Check every row that training will use, and decide which are held out.

    Args:
        table: The training table.
        schema: Its schema.
        validation: Rows to validate on, instead of holding some out.
        group: A column. Rows that share a value in it are held out together.
        shorten: Whether to add the examples that have only their first text column.
        folds: Into how many parts the rows are split; by default, as suits their number.
        seed: Decides the split.
    """
    everything = read_rows(table, schema)
    digests = np.array(picture_digests(table, schema.image, everything.pictures))
    answers = read_answers(table, schema, everything.domains)
    labelled = _labelled_rows(answers)
    rows, digests = everything[labelled], digests[labelled]
    answers = {name: each[labelled] for name, each in answers.items()}
    group_cells = table.cells(group) if group else [None] * len(table)
    repeats = connect(list(zip(map(repeat_key, rows.texts), digests, strict=True)))

    if validation is None:
        shared = [label_key(as_text(group_cells[row]).strip()) or None for row in labelled]
        classes = sparse.hstack([indicator(task, answers[task.name]) for task in schema.tasks])
        folds = folds or (10 if len(rows) >= _LARGE else 5)
        fold = assign_folds(classes, rows.domains, connect(repeats.tolist(), shared), folds, seed)
        scored = first_copies(repeats, rows.domains, seed)
        final = np.ones(len(rows), bool)
    else:
        usable, extra, extra_digests, extra_answers = _validation_rows(validation, schema)
        labelled, repeats = np.append(labelled, usable), np.append(repeats, -1 - usable)
        final = np.arange(len(rows) + len(extra)) < len(rows)
        fold, scored = np.where(final, ALWAYS_TRAINED, 0), ~final
        rows, digests = rows + extra, np.concatenate([digests, extra_digests])
        answers = {name: each + extra_answers[name] for name, each in answers.items()}

    longer = [
        shorten and first.strip() not in ("", text.strip())
        for first, text in zip(rows.first_texts, rows.texts, strict=True)
    ]
    origins = np.concatenate([np.arange(len(rows)), np.flatnonzero(longer)])
    return Examples(
        rows=rows + rows[np.flatnonzero(longer)].shortened(),
        answers={name: each[origins] for name, each in answers.items()},
        digests=digests[origins].tolist(),
        origins=origins,
        positions=labelled[origins],
        repeats=repeats[origins],
        folds=fold[origins],
        scored=scored[origins],
        final=final[origins],
        corpus=everything.texts,
    )


def indicator(task: Task, answers: Answers) -> sparse.csr_array:
    """A 1 for each row's labels, shape (rows, labels)."""
    if task.multi_label:
        return sparse.csr_array(answers.targets, dtype="float32")
    rows = np.flatnonzero(answers.labelled)
    shape = (len(answers.targets), len(task.labels))
    return sparse.csr_array((np.ones(len(rows), "float32"), (rows, answers.targets[rows])), shape)


def _labelled_rows(answers: dict[str, Answers]) -> np.ndarray:
    return np.flatnonzero(np.any([each.labelled for each in answers.values()], axis=0))


def _validation_rows(
    table: Table, schema: Schema
) -> tuple[np.ndarray, Rows, np.ndarray, dict[str, Answers]]:
    rows = read_rows(table, schema)
    check_answerable(table, schema, rows)
    digests = np.array(picture_digests(table, schema.image, rows.pictures))
    answers = read_answers(table, schema, rows.domains)
    for task in schema.tasks:
        if unseen := answers[task.name].unseen:
            log.warning("%s has labels that training lacks: %s.", table.name, listing(unseen))
        answers[task.name] = answers[task.name].without_unseen(task)
    usable = _labelled_rows(answers)
    if not len(usable):
        columns = listing([task.column for task in schema.tasks])
        raise InputError(f"{table.name} has none of the training table's labels in {columns}.")
    answers = {name: each[usable] for name, each in answers.items()}
    return usable, rows[usable], digests[usable], answers
