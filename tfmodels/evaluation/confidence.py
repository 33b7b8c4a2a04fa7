"""Whether confidence means what it says, and how far a score can be trusted."""

import numpy as np
import pandas as pd
from scipy import sparse

from tfmodels.evaluation.predictions import NO_ANSWER

type Interval = tuple[float, float]

_BINS = 15
_THRESHOLDS = (0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
_Z = 1.959964  # for 95%
_RESAMPLES, _AT_ONCE = 500, 25


def reliability(confidence: np.ndarray, right: np.ndarray) -> pd.DataFrame:
    """The mean confidence and the accuracy of the rows in each of 15 equal ranges of confidence."""
    rows = pd.DataFrame({"confidence": confidence, "accuracy": right}, dtype=float).dropna()
    starts = (np.clip(np.ceil(rows["confidence"] * _BINS), 1, _BINS) - 1) / _BINS
    grouped = rows.groupby(starts.rename("above"))
    return grouped.mean().assign(rows=grouped.size())


def calibration_error(bins: pd.DataFrame) -> float:
    gaps = (bins["confidence"] - bins["accuracy"]).abs()
    return float(gaps @ bins["rows"] / max(bins["rows"].sum(), 1))


def coverage(confidence: np.ndarray, right: np.ndarray) -> pd.DataFrame:
    """For each `min_confidence`, the share of rows that it leaves answered, and their accuracy."""
    lines = {}
    for threshold in _THRESHOLDS:
        kept = confidence >= threshold
        accuracy = right[kept].mean() if kept.any() else np.nan
        lines[threshold] = {"rows": kept.sum(), "covered": kept.mean(), "accuracy": accuracy}
    return pd.DataFrame.from_dict(lines, "index").rename_axis("threshold")


def accuracy_interval(accuracies: np.ndarray, rows: np.ndarray) -> Interval:
    """For the mean of some groups' accuracies. For one group, it is Wilson's interval."""
    imagined = _Z**2 / len(rows)
    centres = (accuracies * rows + imagined / 2) / (rows + imagined)
    variances = (rows * accuracies * (1 - accuracies) + imagined / 4) / (rows + imagined) ** 2
    half = _Z * np.sqrt(variances.sum()) / len(rows)
    low, high = centres.mean() - half, centres.mean() + half
    return float(np.clip(low, 0, accuracies.mean())), float(np.clip(high, accuracies.mean(), 1))


def resampled_intervals(truth: np.ndarray, chosen: np.ndarray, classes: int) -> dict[str, Interval]:
    """For the macro scores and micro-F1, by the Bayesian bootstrap over rows."""
    pairs = np.stack([truth, chosen], axis=1)
    packed = pairs if truth.ndim == 1 else np.packbits(pairs, axis=-1)
    _, first, repeats = np.unique(packed, axis=0, return_index=True, return_counts=True)
    true, predicted = (_marks(each[first], classes) for each in (truth, chosen))
    occurring = np.flatnonzero((true + predicted).sum(axis=0))
    marks = [each[:, occurring] for each in (true, predicted, true * predicted)]

    generator, draws = np.random.default_rng(0), []
    for _ in range(_RESAMPLES // _AT_ONCE):
        # Unlike whole rows drawn again, these weights never lose a rare class.
        weights = generator.gamma(repeats, size=(_AT_ONCE, len(repeats)))
        rows, said, right = (weights @ each for each in marks)
        by_class = {
            "macro_precision": right / np.maximum(said, 1e-9),
            "macro_recall": right / np.maximum(rows, 1e-9),
            "macro_f1": 2 * right / (rows + said),
        }
        scores = {name: x.sum(axis=1) / max(len(occurring), 1) for name, x in by_class.items()}
        if truth.ndim == 2:
            scores["micro_f1"] = 2 * right.sum(axis=1) / np.maximum((rows + said).sum(axis=1), 1e-9)
        draws.append(pd.DataFrame(scores))
    ends = pd.concat(draws).quantile([0.025, 0.975])
    return {name: (float(low), float(high)) for name, (low, high) in ends.items()}


def _marks(labels: np.ndarray, classes: int) -> sparse.csr_array:
    if labels.ndim == 2:
        return sparse.csr_array(labels, dtype=float)
    rows = np.flatnonzero(labels != NO_ANSWER)
    return sparse.csr_array((np.ones(len(rows)), (rows, labels[rows])), (len(labels), classes))
