"""The linear members: support vector machines on n-grams, and ridge on frozen features."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import joblib
import keras
import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from sklearn.utils.parallel import Parallel, delayed

from tfmodels.layers import NgramLinear
from tfmodels.layers.ngrams import KEY_RANGE, KINDS
from tfmodels.training.encoding import NgramMatrix

_BYTES_A_FEATURE, _BYTES_AN_ENTRY = 14, 4
_RIDGE = 0.1
_MARGIN = 1.0  # what a machine says of a label that it is sure of
_WORK_TO_SHARE, _MOST_COPIED = 100_000_000, 30_000_000  # entries of the features
_MOST_PROCESSES = 8


@dataclass(frozen=True)
class Problem:
    """Some examples of one task.

    Attributes:
        rows: Their positions among all examples.
        labels: A 1 for each one's labels, shape (rows, labels).
        weights: How much each counts.
        multi_label: As in `Task`.
    """

    rows: np.ndarray
    labels: sparse.csr_array
    weights: np.ndarray
    multi_label: bool

    def __getitem__(self, chosen: np.ndarray) -> Problem:
        return Problem(
            self.rows[chosen], self.labels[chosen], self.weights[chosen], self.multi_label
        )

    @cached_property
    def contested(self) -> np.ndarray:
        """The labels that some rows have and others lack."""
        counts = self.labels.sum(axis=0)
        return np.flatnonzero((counts > 0) & (counts < len(self.rows)))

    @property
    def two_sided(self) -> bool:
        return not self.multi_label and len(self.contested) == 2

    def first_bias(self) -> np.ndarray:
        """The scores of labels that no machine is fitted for."""
        if not len(self.contested):
            return np.zeros(self.labels.shape[1], "float32")
        return np.where(self.labels.sum(axis=0) > 0, _MARGIN, -_MARGIN).astype("float32")


@dataclass(frozen=True)
class View:
    """An n-gram of `unit`s counts by its `scaling` in the data, times its kind's `emphasis`."""

    unit: str
    scaling: Callable[[sparse.csr_array, sparse.csr_array], np.ndarray]
    emphasis: tuple[float, float, float, float]


def fit_ngrams(
    ngrams: NgramMatrix,
    domains: np.ndarray,
    groups: tuple[int, ...],
    view: View,
    budget: int,
    problem: Problem,
) -> NgramLinear:
    """One model for each group of domains, together in at most `budget` bytes.

    Args:
        ngrams: Of all examples.
        domains: The domain ids of all examples.
        groups: As in `NgramLinear`.
        view: How the n-grams are weighed.
        budget: Rare n-grams, and then small weights, are left out to keep to it.
        problem: What to fit.
    """
    units = problem.labels.shape[1]
    row_groups = np.take(groups, domains[problem.rows])
    emphasis = np.take(view.emphasis, ngrams.keys % KINDS)
    bias = np.zeros((max(groups) + 1, units), "float32")
    # A key that nothing matches comes first, so that the table is never empty.
    keys, scales, matrices = [np.array([-(2**62)])], [np.zeros(1)], [sparse.csr_array((1, units))]
    for group in np.unique(row_groups[row_groups >= 0]):
        part = problem[row_groups == group]
        if not len(part.contested):
            continue
        share = budget * len(part.rows) // len(problem.rows)
        machines = 1 if part.two_sided else len(part.contested)
        present = ngrams.present[part.rows]
        most = share // (_BYTES_A_FEATURE + _BYTES_AN_ENTRY * min(machines, 16))
        counts = np.bincount(present.indices, minlength=present.shape[1])
        columns = _largest(counts * (emphasis > 0), most)
        if not len(columns):
            continue
        present = present[:, columns].astype("float32")
        scale = (view.scaling(present, part.labels) * emphasis[columns]).astype("float16")
        features = normalize(present @ sparse.diags_array(scale.astype("float64")))
        entries = (share - _BYTES_A_FEATURE * len(columns)) // (_BYTES_AN_ENTRY * machines)

        bias[group] = part.first_bias()
        found = []
        for label, weights, bias[group, label] in _machines(features, part):
            kept = _largest(np.abs(weights * scale), entries)
            found.append((weights[kept], kept, np.full(len(kept), label)))
        values, *places = map(np.concatenate, zip(*found, strict=True))
        matrices.append(sparse.csr_array((values, tuple(places)), (len(columns), units)))
        keys.append(group * KEY_RANGE + ngrams.keys[columns])
        scales.append(scale)

    matrix = sparse.vstack(matrices, format="csr")
    layer = NgramLinear(units, groups, matrix.shape[0], matrix.nnz)
    stored = [np.concatenate(keys), np.concatenate(scales), matrix.indptr, matrix.indices]
    layer.set_weights([*stored, matrix.data, bias])
    return layer


def fit_dense(features: np.ndarray, problem: Problem) -> keras.layers.Dense:
    """Ridge regression on the margins, which solves for all labels at once."""
    units = problem.labels.shape[1]
    layer = keras.layers.Dense(units, kernel_initializer="zeros")
    layer.build(features.shape)
    if len(problem.contested):
        margins = _MARGIN * (2 * problem.labels.toarray() - 1)
        ridge = Ridge(_RIDGE, copy_X=False).fit(features[problem.rows], margins, problem.weights)
        layer.set_weights([ridge.coef_.T.reshape(-1, units), ridge.intercept_])
    return layer


def _machines(
    features: sparse.csr_array, problem: Problem
) -> Iterator[tuple[int, np.ndarray, float]]:
    """The weights and the intercept for each contested label, against the rest."""
    by_label, contested = problem.labels.tocsc(), problem.contested
    if problem.two_sided:  # only the difference matters, so one label's weights are enough
        yield contested[0], np.zeros(features.shape[1]), 0.0
    labels, factor = (contested[1:], 2) if problem.two_sided else (contested, 1)

    def job(label: int) -> tuple:
        machine = LinearSVC(C=1.0, tol=0.05, dual=True, max_iter=200, random_state=0)
        truth = by_label[:, [label]].toarray().ravel()
        return delayed(machine.fit)(features, truth, problem.weights)

    # Not threads: they would share liblinear's one random generator, and the seed would not hold.
    parallel = Parallel(_processes(features.nnz, len(labels)), return_as="generator")
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for label, machine in zip(labels, parallel(map(job, labels)), strict=True):
            yield label, factor * machine.coef_[0], factor * machine.intercept_[0]


def _processes(entries: int, machines: int) -> int:
    """Each takes seconds to start, and holds a copy of the features."""
    if entries * machines < _WORK_TO_SHARE:
        return 1
    return max(1, min(joblib.cpu_count(), _MOST_PROCESSES, machines, _MOST_COPIED // entries))


def _largest(values: np.ndarray, most: int) -> np.ndarray:
    """The positions, in order, of the `most` largest values above 0."""
    positions = np.flatnonzero(values)
    if len(positions) <= most:
        return positions
    return np.sort(positions[np.argpartition(-values[positions], most)[:most]])


def rarity(present: sparse.csr_array, labels: sparse.csr_array) -> np.ndarray:
    """Inverse document frequency."""
    return 1 + np.log((1 + present.shape[0]) / (1 + present.sum(axis=0)))


def evidence(present: sparse.csr_array, labels: sparse.csr_array) -> np.ndarray:
    """How far seeing an n-gram moves belief about the label: the root of a KL divergence.

    It does for any number of classes what naive Bayes's log ratio does for two.
    """
    doubt = 2.0  # imagined sightings that say nothing
    counts = (labels.T @ present).tocoo()  # (labels, n-grams)
    prior = (counts.sum(axis=1) / max(counts.sum(), 1))[counts.row].astype("float64")
    sightings = counts.sum(axis=0) + doubt
    belief = (counts.data + doubt * prior) / sightings[counts.col]
    seen = np.bincount(counts.col, belief * np.log(belief / prior), len(sightings))
    unseen = (1 - np.bincount(counts.col, prior, len(sightings))) * doubt / sightings
    return np.sqrt(np.maximum(seen + unseen * np.log(doubt / sightings), 0))
