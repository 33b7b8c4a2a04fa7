"""Which linear members a task gets, and what they say of rows that they have not seen."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np

from tfmodels.assemble import Member
from tfmodels.data.examples import Examples, indicator
from tfmodels.schema import Schema, Task
from tfmodels.training.encoding import NgramMatrix
from tfmodels.training.linear import Problem, fit_dense, fit_ngrams
from tfmodels.training.weights import class_weights

_BUDGET = 28_000_000  # bytes, for the n-gram members of all tasks
_CHUNK = 256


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
        self._summaries = {
            name: np.stack([row.mean(axis=0, dtype="float32") for row in inputs[name]])
            for name in ("states", "picture")
            if name in inputs
        }

    def candidates(self, leaf: Task) -> list[Candidate]:
        """A hierarchy has members at each level, so rows that stop at the top teach them too."""
        levels = [task for task, _ in self._schema.levels(leaf)]
        return [each for level, task in enumerate(levels) for each in self._at_level(task, level)]

    def scores(self, member: Member, leaf: Task, rows: np.ndarray) -> np.ndarray:
        """A member's scores for the labels of `leaf`."""
        chunks = []
        for chunk in np.split(rows, range(_CHUNK, len(rows), _CHUNK)):
            encoded = {f"{name}_summary": each[chunk] for name, each in self._summaries.items()}
            encoded["domain"] = self._examples.rows.domains[chunk]
            encoded["ngrams"] = self._ngrams.packed(chunk)
            chunks.append(member(encoded).numpy())
        return np.concatenate(chunks)[:, self._schema.levels(leaf)[member.level][1]]

    def _at_level(self, task: Task, level: int) -> list[Candidate]:
        answers, domains = self._examples.answers[task.name], self._examples.rows.domains
        weights = class_weights(task, answers)
        everyone = Problem(
            np.arange(len(domains)), indicator(task, answers), weights, task.multi_label
        )
        problem = everyone[answers.labelled]

        kinds = [
            (task.label_set_by_domain, "evidence", 1.5),
            (task.label_set_by_domain, "rarity", 0.5),
        ]
        if len(self._schema.domains) > len(task.label_sets):  # some domains share their labels
            kinds.append((tuple(range(-1, len(self._schema.domains))), "evidence", 0.25))
        cells = sum(len(each.labels) for each in self._schema.tasks)
        share = (1 / len(self._schema.tasks) + len(task.labels) / cells) / 2
        budget = int(_BUDGET * share / len(kinds))

        def on_ngrams(groups: tuple[int, ...], scaling: str) -> Callable[[Problem], keras.Layer]:
            return lambda part: fit_ngrams(self._ngrams, part, domains, groups, scaling, budget)

        def on_summaries(name: str) -> Callable[[Problem], keras.Layer]:
            return lambda part: fit_dense(self._summaries[name], part)

        trust = 1 if level == 0 else 0.25
        candidates = [
            Candidate("ngrams", level, prior * trust, problem, on_ngrams(groups, scaling))
            for groups, scaling, prior in kinds
        ]
        for name, summaries in self._summaries.items():
            having = problem[summaries[problem.rows].any(axis=1)]
            prior = 1.0 if name == "states" else 0.25
            candidates.append(Candidate(name, level, prior * trust, having, on_summaries(name)))
        return candidates
