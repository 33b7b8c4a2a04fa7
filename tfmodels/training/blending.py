"""Weights for the members' scores, chosen on held-out rows. They also calibrate the result."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special
from sklearn.metrics import precision_recall_curve

from tfmodels.data.examples import Examples, indicator
from tfmodels.layers.heads import IMPOSSIBLE
from tfmodels.schema import Schema, Task

_TRUST_IN_PRIOR = 1.0
_EXIT_COST = 0.0007  # of accuracy
_LEAST_SURE = 0.8


@dataclass(frozen=True)
class Truth:
    """What is known of some examples' labels at a task's leaves.

    Attributes:
        right: The true labels. For a row labelled only higher up, all leaves below that label.
        allowed: The labels that the row's domain can get.
        multi_label: As in `Task`.
    """

    right: np.ndarray
    allowed: np.ndarray
    multi_label: bool

    def __getitem__(self, rows: np.ndarray) -> Truth:
        return Truth(self.right[rows], self.allowed[rows], self.multi_label)

    @classmethod
    def of(cls, schema: Schema, task: Task, examples: Examples, rows: np.ndarray) -> Truth:
        right = np.zeros((len(rows), len(task.labels)), bool)
        for level, ancestors in reversed(schema.levels(task)):
            answers = examples.answers[level.name][rows]
            marked = indicator(level, answers).astype(bool).toarray()[:, ancestors]
            right[answers.labelled] = marked[answers.labelled]
        allowed = task.allowed()[examples.rows.domains[rows]]
        return cls(right, allowed | right, task.multi_label)

    def loss(self, logits: np.ndarray, doubt: float = 0.0) -> tuple[float, np.ndarray]:
        """The summed cross-entropy and its gradient. `doubt` of each label is spread over all."""
        logits = np.where(self.allowed, logits, IMPOSSIBLE)
        even = self.allowed / np.maximum(self.allowed.sum(axis=1, keepdims=True), 1)
        if self.multi_label:
            targets = (1 - doubt) * self.right + doubt * even
            losses = np.logaddexp(0, logits) - targets * logits
            return losses[self.allowed].sum(), (special.expit(logits) - targets) * self.allowed
        logs = special.log_softmax(logits, axis=1)
        within = np.where(self.right, logs, -np.inf)
        right = special.logsumexp(within, axis=1, keepdims=True)
        targets = (1 - doubt) * np.exp(within - right) + doubt * even
        return -(1 - doubt) * right.sum() - doubt * (even * logs).sum(), np.exp(logs) - targets

    def hits(self, logits: np.ndarray) -> np.ndarray:
        if self.multi_label:
            return ((logits > 0) == self.right)[self.allowed]
        return self.right[np.arange(len(logits)), logits.argmax(axis=1)]


def fit_weights(
    scores: np.ndarray, truth: Truth, prior: np.ndarray
) -> tuple[np.ndarray, float, float]:
    """The most probable non-negative weights for `scores`, of shape (members, rows, labels).

    With few rows the weights stay near `prior`, and labels are doubted as in Platt scaling, so
    that a handful of right answers does not turn into certainty.

    Returns:
        The weights, a bias (0 unless multi-label), and the mean loss.
    """
    rows = scores.shape[1]
    scores = np.where(truth.allowed, scores, 0).astype("float64")

    def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
        weights, bias = values[:-1], values[-1]
        loss, slopes = truth.loss(np.tensordot(weights, scores, 1) + bias, doubt=1 / (rows + 1))
        away = values - np.append(prior, 0)
        gradient = np.append(np.tensordot(scores, slopes, 2), slopes.sum())
        return loss + _TRUST_IN_PRIOR * away @ away / 2, gradient + _TRUST_IN_PRIOR * away

    bounds = [(0, None)] * len(prior) + [(None, None) if truth.multi_label else (0, 0)]
    best = optimize.minimize(
        objective, np.append(prior, 0), jac=True, bounds=bounds, options={"ftol": 1e-6}
    )
    return best.x[:-1], float(best.x[-1]), float(best.fun) / max(rows, 1)


def choose_threshold(probabilities: np.ndarray, truth: Truth, calibrated: bool) -> float:
    """The probability from which saying yes gives the best micro-F1."""
    if not truth.right.any():
        return 0.5
    precision, recall, thresholds = precision_recall_curve(
        truth.right[truth.allowed], probabilities[truth.allowed]
    )
    f1 = (2 * precision * recall / np.maximum(precision + recall, 1e-9))[:-1]
    # For calibrated probabilities that is half the best F1 (Lipton et al. 2014), which varies far
    # less between samples than the place of the maximum does.
    return float(f1.max() / 2 if calibrated else thresholds[f1.argmax()])


def choose_exit(quick: np.ndarray, full: np.ndarray) -> float | None:
    """The confidence from which the `quick` probabilities can stand in for the `full` ones.

    What that costs is judged by `full`, which is calibrated and far less noisy than the labels.
    It is `None` if few rows would leave.
    """
    order = np.argsort(-quick.max(axis=1))
    losses = full.max(axis=1) - full[np.arange(len(full)), quick.argmax(axis=1)]
    affordable = np.cumsum(losses[order]) <= _EXIT_COST * len(full)
    # Near the boundary the other members still sharpen the confidence, if not the label.
    sure_from = max(quick[order[affordable]].max(axis=1).min(initial=1), _LEAST_SURE)
    return float(sure_from) if np.mean(quick.max(axis=1) >= sure_from) >= 0.2 else None
