"""Which linear members a task gets, and what they say of rows that they have not seen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import keras
import numpy as np

from tfmodels.assemble import Encoders, Member
from tfmodels.data.examples import Examples, Splits, indicator
from tfmodels.layers import Summary
from tfmodels.progress import progress
from tfmodels.schema import NO_DOMAIN, Schema, Task
from tfmodels.training.encoding import ngram_matrix
from tfmodels.training.linear import Problem, View, evidence, fit_dense, fit_ngrams, rarity
from tfmodels.training.weights import class_weights

MOST_NGRAM_BYTES = 28_000_000

_FREQUENCIES = 4096
_CHUNK = 256
_SHORT_WEIGHT = 0.1  # of an example that has only its first text column

_SMALL_TABLE = 3_000_000  # characters


class Recipe(NamedTuple):
    """An n-gram member. `prior` is its weight where validation has nothing to say."""

    view: View
    per_domain: bool
    prior: float


_RECIPES = [
    Recipe(View("words", evidence, (1, 1, 1, 1)), per_domain=False, prior=1.0),
    Recipe(View("words", evidence, (1, 1, 0.4, 0)), per_domain=False, prior=0.25),
    Recipe(View("words", rarity, (0.5, 1, 1, 0.5)), per_domain=False, prior=0.5),
    Recipe(View("words", evidence, (1, 1, 1, 0)), per_domain=True, prior=0.25),
]
# On a large table these would cost much time and room.
_SMALL_TABLE_RECIPES = [
    Recipe(View("characters", evidence, (1, 1, 1, 1)), per_domain=False, prior=0.5),
    Recipe(View("characters", evidence, (1, 1, 1, 1)), per_domain=True, prior=0.0),
    Recipe(View("words", rarity, (0.5, 1, 1, 0.5)), per_domain=True, prior=0.0),
]


@dataclass(frozen=True)
class Candidate:
    """A member that is yet to be fitted. `prior` is its weight where there is no evidence."""

    reads: str
    level: int
    prior: float
    problem: Problem
    solve: Callable[[Problem], keras.Layer]
    per_domain: bool = False

    def fit(self, rows: np.ndarray) -> Member:
        return Member(
            self.reads, self.solve(self.problem[np.isin(self.problem.rows, rows)]), self.level
        )


class LinearMembers:
    """The features of all examples, from which any task's members are fitted.

    The n-gram members of all tasks together keep to `budget` bytes. `inputs` may hold frozen
    `states` and `picture`s, whose `summaries` are made unless given, and a network's `features`.
    """

    def __init__(
        self,
        schema: Schema,
        examples: Examples,
        encoders: Encoders,
        inputs: dict[str, Any],
        budget: int,
        summaries: Mapping[str, Summary] | None = None,
    ) -> None:
        self._budget = budget
        self._schema = schema
        self._examples = examples
        texts = examples.rows.texts
        self._recipes = _RECIPES + _SMALL_TABLE_RECIPES * (sum(map(len, texts)) <= _SMALL_TABLE)
        units = dict.fromkeys(recipe.view.unit for recipe in self._recipes)
        self._ngrams = {unit: ngram_matrix(encoders, unit, texts) for unit in units}
        self.summaries = dict(summaries or {})
        self._features: dict[str, np.ndarray] = {}
        self._having: dict[str, np.ndarray] = {}
        for name in ("states", "picture"):
            if name in inputs:
                self._summarise(name, inputs[name])
        if "features" in inputs:
            self._features["features"] = keras.ops.normalize(inputs["features"]).numpy()
            self._having["features"] = np.ones(len(texts), bool)

    def _summarise(self, name: str, states: Sequence[np.ndarray]) -> None:
        means = np.stack([row.mean(axis=0, dtype="float32") for row in states])
        having = np.count_nonzero(means, axis=1) > 0
        if not having.any():
            return
        if name not in self.summaries:
            # Solving takes the square of the width for each row, so large tables get less of it.
            frequencies = _FREQUENCIES if len(means) < 8192 else _FREQUENCIES // 4
            self.summaries[name] = Summary(frequencies, name == "picture", name=f"{name}-summary")
            self.summaries[name].adapt(means[having])
        self._features[name] = self.summaries[name](means[:, None]).numpy()
        self._having[name] = having

    def candidates(self, leaf: Task) -> list[Candidate]:
        """A hierarchy has members at each level, so rows that stop at the top teach them too."""
        levels = [task for task, _ in self._schema.levels(leaf)]
        return [each for level, task in enumerate(levels) for each in self._at_level(task, level)]

    def out_of_fold(
        self, leaf: Task, candidates: Sequence[Candidate], splits: Splits
    ) -> tuple[np.ndarray, np.ndarray]:
        """The held-out examples, and their scores, of shape (candidates, examples, labels)."""
        rows = np.concatenate([np.zeros(0, int), *(held_out for _, held_out in splits)])
        scores = np.zeros((len(candidates), len(rows), len(leaf.labels)), "float32")
        for index, each in enumerate(progress(f"Linear members for {leaf.name}", candidates)):
            folds = [self._scores(each.fit(seen), leaf, held_out) for seen, held_out in splits]
            scores[index] = np.concatenate([scores[index, :0], *folds])
        return rows, scores

    def _scores(self, member: Member, leaf: Task, rows: np.ndarray) -> np.ndarray:
        chunks = []
        for chunk in np.split(rows, range(_CHUNK, len(rows), _CHUNK)):
            if member.reads in self._ngrams:
                encoded = self._ngrams[member.reads].packed(chunk)
            else:
                encoded = self._features[member.reads][chunk]
            chunks.append(member(encoded, self._examples.rows.domains[chunk]).numpy())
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

        # A domain that shares its labels with no other already has a model to itself.
        present = np.setdiff1d(domains[problem.rows], NO_DOMAIN)
        sharing = len(present) > len(set(np.take(task.label_set_by_domain, present)))
        recipes = [recipe for recipe in self._recipes if sharing or not recipe.per_domain]
        all_labels = sum(len(each.labels) for each in self._schema.tasks)
        share = (1 / len(self._schema.tasks) + len(task.labels) / all_labels) / 2
        budget = int(self._budget * share / len(recipes))
        apart = tuple(range(-1, len(self._schema.domains)))

        trust, candidates = 1 if level == 0 else 0.25, []
        for view, per_domain, prior in recipes:
            groups = apart if per_domain else task.label_set_by_domain
            solve = partial(fit_ngrams, self._ngrams[view.unit], domains, groups, view, budget)
            candidates.append(
                Candidate(view.unit, level, prior * trust, problem, solve, per_domain)
            )
        for name in self._features:
            having = problem[self._having[name][problem.rows]]
            solve = partial(fit_dense, self._features[name])
            prior = 1.0 if name == "states" else 0.25
            candidates.append(Candidate(name, level, prior * trust, having, solve))
        return candidates
