"""Scores of one task's answers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tfmodels.evaluation.predictions import NO_ANSWER

_CLASS_SIZES = {"under 10": 0, "10 to 49": 10, "50 to 199": 50, "200 or more": 200}


def class_scores(truth: np.ndarray, chosen: np.ndarray, classes: int) -> pd.DataFrame:
    """Precision, recall and F1 of each class that is true or chosen somewhere, by position."""
    if truth.ndim == 2:
        counts = [each.sum(axis=0) for each in (truth, chosen, truth & chosen)]
    else:
        parts = (truth, chosen[chosen != NO_ANSWER], truth[truth == chosen])
        counts = [np.bincount(each, minlength=classes) for each in parts]
    rows, predicted, right = counts
    scores = pd.DataFrame(
        {
            "rows": rows,
            "predicted": predicted,
            "right": right,
            "precision": right / np.maximum(predicted, 1),
            "recall": right / np.maximum(rows, 1),
            "f1": 2 * right / np.maximum(rows + predicted, 1),
        }
    )
    return scores[rows + predicted > 0]


def summary(truth: np.ndarray, chosen: np.ndarray, classes: int) -> dict[str, float]:
    """With several labels a row, accuracy is the share of rows in which all are right."""
    each = class_scores(truth, chosen, classes)
    scores = {
        "rows": len(truth),
        "accuracy": float((truth == chosen).reshape(len(truth), -1).all(axis=1).mean()),
    }
    for name in ("precision", "recall", "f1"):
        scores[f"macro_{name}"] = float(each[name].sum() / max(len(each), 1))
    if truth.ndim == 2:
        scores["micro_f1"] = float(2 * each["right"].sum() / max(truth.sum() + chosen.sum(), 1))
    return scores


def by_class_size(classes: pd.DataFrame, training_rows: Sequence[int]) -> pd.DataFrame:
    """The mean F1 of classes with few training rows, and of those with many."""
    edges = [*_CLASS_SIZES.values(), np.inf]
    sizes = pd.cut(training_rows, edges, right=False, labels=list(_CLASS_SIZES))
    grouped = classes.groupby(sizes, observed=True)
    table = grouped.agg(classes=("f1", "size"), rows=("rows", "sum"), macro_f1=("f1", "mean"))
    return table.rename_axis("training rows")
