"""How much each row counts."""

import numpy as np

from tfmodels.data.labels import Answers
from tfmodels.schema import Task

_BALANCE = 0.5  # 0 would count every row alike, and 1 every class


def class_weights(task: Task, answers: Answers) -> np.ndarray:
    """A weight for each row: 0 without a label, else 1 on average and more for rare classes."""
    if task.multi_label or not answers.labelled.any():
        return answers.labelled.astype("float32")
    counts = np.bincount(answers.targets[answers.labelled], minlength=len(task.labels))
    weights = np.maximum(counts, 1) ** -_BALANCE
    for members in map(list, task.label_sets):  # a small domain's classes are not rare for that
        weighted = float(counts[members] @ weights[members])
        weights[members] *= counts[members].sum() / max(weighted, 1e-9)
    return (weights[answers.targets] * answers.labelled).astype("float32")
