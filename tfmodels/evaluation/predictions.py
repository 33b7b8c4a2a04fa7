"""Probabilities to labels."""

from collections.abc import Mapping
from dataclasses import dataclass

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
    """

    chosen: np.ndarray
    confidence: np.ndarray


def choose(
    schema: Schema, probabilities: Mapping[str, np.ndarray], thresholds: Mapping[str, float]
) -> dict[str, Choices]:
    """A hierarchy is decoded from the top, so a child always belongs to the chosen parent."""
    choices: dict[str, Choices] = {}
    for task in schema.tasks:
        likely = probabilities[task.name]
        if task.multi_label:
            chosen = likely >= max(thresholds[task.name], 1e-9)
            choices[task.name] = Choices(chosen, np.where(chosen, likely, 1 - likely).min(axis=1))
            continue
        if task.parent is not None:
            below = np.equal(task.parents, choices[task.parent].chosen[:, None])
            likely = np.where(below, likely, 0)
        best = likely.max(axis=1)
        choices[task.name] = Choices(
            np.where(best > 0, likely.argmax(axis=1), NO_ANSWER), np.where(best > 0, best, np.nan)
        )
    return choices


def result_columns(task: Task) -> tuple[str, str]:
    return f"{task.name}_predicted", f"{task.name}_confidence"


def prediction_frame(schema: Schema, choices: Mapping[str, Choices]) -> pd.DataFrame:
    columns = {}
    for task in schema.tasks:
        predicted, confidence = result_columns(task)
        columns[predicted] = _as_given(task, choices[task.name].chosen)
        columns[confidence] = choices[task.name].confidence
    return pd.DataFrame(columns)


def _as_given(task: Task, chosen: np.ndarray) -> pd.Series:
    labels = np.array([*task.labels, None], dtype=object)  # `NO_ANSWER` picks the last
    if task.multi_label:
        lists = [labels[:-1][row].tolist() for row in chosen]
        if task.as_lists:
            return pd.Series(lists, dtype=object)
        return pd.Series([SEPARATOR.join(map(str, items)) for items in lists], dtype="str")
    cells = pd.Series(labels[chosen], dtype=object)
    # Left alone, pandas would make floats of integers that stand beside gaps or floats.
    kinds = set(map(type, cells))
    return cells.infer_objects() if len(kinds) == 1 or kinds == {str, type(None)} else cells
