"""Probabilities to labels."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tfmodels.data.cells import SEPARATOR
from tfmodels.schema import Schema, Task

NO_ANSWER = -1


@dataclass(frozen=True)
class Choices:
    """One task's answers.

    Attributes:
        chosen: Each row's label position or, for a multi-label task, a boolean for each label.
            A row whose domain has no labels for the task has `NO_ANSWER`, or no label.
        confidence: The label's probability, or that of the least sure yes or no.
        least_sure: Multi-label only: the position of that label.
    """

    chosen: np.ndarray
    confidence: np.ndarray
    least_sure: np.ndarray | None = None

    def __getitem__(self, rows: np.ndarray) -> Choices:
        least_sure = None if self.least_sure is None else self.least_sure[rows]
        return Choices(self.chosen[rows], self.confidence[rows], least_sure)

    def right(self, targets: np.ndarray) -> np.ndarray:
        """Whether each row is wholly right."""
        same = self.chosen == targets
        return same.all(axis=1) if same.ndim == 2 else same


def choose(
    schema: Schema, probabilities: Mapping[str, Any], thresholds: Mapping[str, float], ops: Any = np
) -> dict[str, Choices]:
    """A hierarchy is decoded from the top, so a child always belongs to the chosen parent.

    `ops` is `keras.ops` inside a graph.
    """
    choices: dict[str, Choices] = {}
    for task in schema.tasks:
        likely = probabilities[task.name]
        if task.multi_label:
            chosen = likely >= max(thresholds[task.name], 1e-9)
            sure = ops.where(chosen, likely, 1 - likely)
            choices[task.name] = Choices(chosen, ops.min(sure, axis=1), ops.argmin(sure, axis=1))
            continue
        if task.parent is not None:
            below = ops.equal(np.array(task.parents, "int32"), choices[task.parent].chosen[:, None])
            likely = ops.where(below, likely, 0.0)
        best = ops.max(likely, axis=1)
        chosen = ops.where(best > 0, ops.argmax(likely, axis=1), NO_ANSWER)
        choices[task.name] = Choices(chosen, ops.where(best > 0, best, np.nan))
    return choices


def result_columns(task: Task) -> tuple[str, str]:
    return f"{task.name}_predicted", f"{task.name}_confidence"


def prediction_frame(
    schema: Schema,
    probabilities: Mapping[str, np.ndarray],
    thresholds: Mapping[str, float],
    min_confidence: float = 0.0,
    top_k: int = 1,
) -> pd.DataFrame:
    """A child is never surer than its parent, so a hierarchy keeps the levels that are sure."""
    columns, choices = {}, choose(schema, probabilities, thresholds)
    for task in schema.tasks:
        (predicted, confidence), choice = result_columns(task), choices[task.name]
        unsure = choice.confidence < min_confidence
        columns[predicted] = labels_as_given(task, choice.chosen, unsure)
        columns[confidence] = choice.confidence
        if min_confidence and top_k > 1:  # or a reviewer would see all but the best guess
            columns[f"{predicted}_1"] = labels_as_given(task, choice.chosen)
        count = min(top_k - 1, len(task.labels) - (not task.multi_label))
        others = _runners_up(probabilities[task.name], choice.chosen, count)
        for rank, other in enumerate(others, start=2):
            columns[f"{predicted}_{rank}"] = labels_as_given(task, other.chosen)
            columns[f"{confidence}_{rank}"] = other.confidence
    return pd.DataFrame(columns)


def _runners_up(likely: np.ndarray, chosen: np.ndarray, count: int) -> Iterator[Choices]:
    """The likeliest labels that were not chosen."""
    if count:
        positions = np.arange(likely.shape[1])
        likely = np.where(chosen if chosen.ndim == 2 else positions == chosen[:, None], 0, likely)
    for _ in range(count):
        best, label = likely.max(axis=1), likely.argmax(axis=1)
        yield Choices(np.where(best > 0, label, NO_ANSWER), np.where(best > 0, best, np.nan))
        likely[np.arange(len(likely)), label] = 0


def labels_as_given(task: Task, chosen: np.ndarray, empty: np.ndarray | bool = False) -> pd.Series:
    """The labels that `Choices.chosen` stands for, with gaps in the rows that are to be `empty`."""
    labels = np.array([*task.labels, None], dtype=object)  # `NO_ANSWER` picks the last
    if chosen.ndim == 2:
        lists = [labels[:-1][row].tolist() for row in chosen]
        if task.as_lists:
            return pd.Series(lists, dtype=object).mask(np.full(len(lists), empty), None)
        joined = pd.Series([SEPARATOR.join(map(str, items)) for items in lists], dtype="str")
        return joined.mask(np.full(len(lists), empty))
    cells = pd.Series(labels[np.where(empty, NO_ANSWER, chosen)], dtype=object)
    # Left alone, pandas would make floats of integers that stand beside gaps or floats.
    kinds = set(map(type, cells))
    return cells.infer_objects() if len(kinds) == 1 or kinds == {str, type(None)} else cells
