"""How the blends do on the rows that were held out."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from tfmodels.data.examples import Examples
from tfmodels.evaluation.predictions import Choices, choose
from tfmodels.evaluation.report import Report, make_report
from tfmodels.layers.blend import at_each_level
from tfmodels.schema import Schema
from tfmodels.training.ensemble import Fitted


def validation_report(schema: Schema, examples: Examples, fitted: Sequence[Fitted]) -> Report:
    reports: dict = {}
    for tree, rows, choices in _answered(schema, examples, fitted):
        answers = {task.name: examples.answers[task.name][rows] for task in tree.tasks}
        domains = np.take(["", *schema.domains], examples.rows.domains[rows]).tolist()
        reports |= make_report(tree, answers, choices, domains if schema.domains else None)
    return Report(reports)


def worst_mistakes(
    schema: Schema, examples: Examples, fitted: Sequence[Fitted], most: int
) -> dict[str, pd.DataFrame]:
    """For each task, the wrong answers that were given with the most confidence."""
    mistakes = {}
    for tree, rows, choices in _answered(schema, examples, fitted):
        for task in tree.tasks:
            answers, choice = examples.answers[task.name][rows], choices[task.name]
            wrong = np.flatnonzero(answers.labelled & ~choice.right(answers.targets))
            wrong = wrong[np.argsort(-choice.confidence[wrong])[:most]]
            labels = np.array(task.labels, object)
            mistakes[task.name] = pd.DataFrame(
                {
                    "label": [labels[each] for each in answers.targets[wrong]],
                    "predicted": [labels[each] for each in choice.chosen[wrong]],
                    "confidence": choice.confidence[wrong],
                    "text": examples.rows[rows[wrong]].texts,
                }
            )
    return mistakes


def _answered(
    schema: Schema, examples: Examples, fitted: Sequence[Fitted]
) -> Iterator[tuple[Schema, np.ndarray, dict[str, Choices]]]:
    """For each leaf: a schema of its own levels, the whole held-out examples, and the answers."""
    for each in fitted:
        leaf, whole = schema[each.blend.task], ~examples.shortened[each.rows]
        tree = dataclasses.replace(schema, tasks=schema.tree(leaf))
        levels = at_each_level(schema, leaf, each.probabilities[whole])
        found = {name: np.asarray(values) for name, values in levels.items()}
        yield tree, each.rows[whole], choose(tree, found, {leaf.name: each.blend.threshold})
