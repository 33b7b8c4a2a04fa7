"""Which linear members a task gets, and what they say of rows that they have not seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np

from tfmodels.assemble import Member
from tfmodels.data.examples import Examples, indicator
from tfmodels.layers import Summary
from tfmodels.schema import Schema, Task
from tfmodels.training.encoding import NgramMatrix
from tfmodels.training.linear import Problem, View, evidence, fit_dense, fit_ngrams, rarity
from tfmodels.training.weights import class_weights

_BUDGET = 28_000_000  # bytes, for the n-gram members of all tasks
_CHUNK = 256
_SHORT_WEIGHT = 0.1  # of an example that has only its first text column

# Views of the n-grams, each with its weight where validation has nothing to say.
_POOLED = [
    (View(evidence, (1, 1, 1, 1)), 1.0),
    (View(evidence, (1, 1, 0.4, 0)), 0.5),
    (View(rarity, (1, 1, 1, 0)), 0.5),
]
_PER_DOMAIN = (View(evidence, (1, 1, 1, 0)), 0.25)


@dataclass(frozen=True)
class Candidate:
    """A member that is yet to be fitted. `prior` is its weight where there is no evidence."""

    reads: str
    level: int
    prior: float
    problem: Problem
    solve: Callable[[Problem], keras.Layer]

    def fit(self, rows: np.ndarray) -> Member:
        return Member(
            self.reads, self.solve(self.problem[np.isin(self.problem.rows, rows)]), self.level
        )


class LinearMembers:
    """The features of all examples, from which any task's members are fitted."""

    def __init__(
        self, schema: Schema, examples: Examples, ngrams: NgramMatrix, inputs: dict[str, Any]
    ) -> None:
        self._schema = schema
        self._examples = examples
        self._ngrams = ngrams
        self.summaries: dict[str, Summary] = {}
        self._features: dict[str, np.ndarray] = {}
        self._having: dict[str, np.ndarray] = {}
        for name in ("states", "picture"):
            if name in inputs:
                self._summarise(name, inputs[name])

    def _summarise(self, name: str, states: Sequence[np.ndarray]) -> None:
        means = np.stack([row.mean(axis=0, dtype="float32") for row in states])
        # Solving takes the square of the width for each row, so large tables get less of it.
        summary = Summary(4096 if len(means) < 8192 else 1024, root=name == "picture")
        self.summaries[name], self._having[name] = summary, means.any(axis=1)
        summary.adapt(means[self._having[name]])
        self._features[name] = summary(means[:, None]).numpy()

    def candidates(self, leaf: Task) -> list[Candidate]:
        """A hierarchy has members at each level, so rows that stop at the top teach them too."""
        levels = [task for task, _ in self._schema.levels(leaf)]
        return [each for level, task in enumerate(levels) for each in self._at_level(task, level)]

    def scores(self, member: Member, leaf: Task, rows: np.ndarray) -> np.ndarray:
        """A member's scores for the labels of `leaf`."""
        chunks = []
        for chunk in np.split(rows, range(_CHUNK, len(rows), _CHUNK)):
            encoded = {f"{name}_summary": each[chunk] for name, each in self._features.items()}
            encoded["domain"] = self._examples.rows.domains[chunk]
            encoded["ngrams"] = self._ngrams.packed(chunk)
            chunks.append(member(encoded).numpy())
        return np.concatenate(chunks)[:, self._schema.levels(leaf)[member.level][1]]

    def _at_level(self, task: Task, level: int) -> list[Candidate]:
        answers, domains = self._examples.answers[task.name], self._examples.rows.domains
        weights = class_weights(task, answers) * np.where(
            self._examples.shortened, _SHORT_WEIGHT, 1
        )
        everyone = Problem(
            np.arange(len(domains)), indicator(task, answers), weights, task.multi_label
        )
        problem = everyone[answers.labelled]

        kinds = [(task.label_set_by_domain, view, prior) for view, prior in _POOLED]
        if len(self._schema.domains) > len(task.label_sets):  # some domains share their labels
            kinds.append((tuple(range(-1, len(self._schema.domains))), *_PER_DOMAIN))
        cells = sum(len(each.labels) for each in self._schema.tasks)
        share = (1 / len(self._schema.tasks) + len(task.labels) / cells) / 2
        budget = int(_BUDGET * share / len(kinds))

        def on_ngrams(groups: tuple[int, ...], view: View) -> Callable[[Problem], keras.Layer]:
            return lambda part: fit_ngrams(self._ngrams, part, domains, groups, view, budget)

        def on_summaries(name: str) -> Callable[[Problem], keras.Layer]:
            return lambda part: fit_dense(self._features[name], part)

        trust = 1 if level == 0 else 0.25
        candidates = [
            Candidate("ngrams", level, prior * trust, problem, on_ngrams(groups, view))
            for groups, view, prior in kinds
        ]
        for name in self.summaries:
            having = problem[self._having[name][problem.rows]]
            prior = 1.0 if name == "states" else 0.25
            candidates.append(Candidate(name, level, prior * trust, having, on_summaries(name)))
        return candidates
