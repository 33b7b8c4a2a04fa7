"""Labels that are probably wrong, by the linear members' out-of-fold scores."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from tfmodels.assemble import Encoders
from tfmodels.data.examples import Examples
from tfmodels.data.table import Table
from tfmodels.errors import InputError
from tfmodels.evaluation.predictions import choose, labels_as_given
from tfmodels.layers.blend import at_each_level
from tfmodels.layers.heads import IMPOSSIBLE
from tfmodels.schema import Schema, Task
from tfmodels.training.blending import Truth, fit_weights
from tfmodels.training.ensemble import by_label_set, labelled
from tfmodels.training.members import MOST_NGRAM_BYTES, LinearMembers

_CONFLICTS_LISTED = 10


def audit(
    table: Table, schema: Schema, examples: Examples, encoders: Encoders, inputs: dict[str, Any]
) -> pd.DataFrame:
    """One line for each label that is less likely than another, or that a repeat contradicts."""
    examples = dataclasses.replace(examples, scored=np.ones(len(examples), bool))
    linear = LinearMembers(schema, examples, encoders, inputs, MOST_NGRAM_BYTES)
    findings = []
    for leaf in schema.leaves:
        found = at_each_level(schema, leaf, _out_of_fold(schema, leaf, examples, linear))
        named = np.zeros(len(examples), bool)  # a row is listed at its highest wrong level
        for task in schema.tree(leaf):
            lines = _findings(table, schema, task, examples, np.asarray(found[task.name]))
            lines = lines[~named[lines.index]]
            named[lines.index] = True
            findings.append(lines)
    ranked = pd.concat(findings).sort_values("label_probability", kind="stable")
    return ranked.reset_index(drop=True)


def _out_of_fold(
    schema: Schema, leaf: Task, examples: Examples, linear: LinearMembers
) -> np.ndarray:
    """Each example's probabilities; NaN for one that cannot be held out."""
    splits = examples.splits(labelled(schema, leaf, examples), len(examples) + 1)
    if not splits:
        raise InputError(
            f"Column {leaf.column!r} has too few distinct rows of each class to audit."
        )
    candidates = linear.candidates(leaf)
    rows, scores = linear.out_of_fold(leaf, candidates, splits)
    truth, prior = Truth.of(schema, leaf, examples, rows), np.array([x.prior for x in candidates])
    # A member that reads pictures says nothing of a row without one.
    scores[
        np.ix_([x.reads == "picture" for x in candidates], np.equal(examples.digests, "")[rows])
    ] = 0
    probabilities = np.full((len(examples), len(leaf.labels)), np.nan, "float32")
    for part in by_label_set(schema, leaf, examples):
        among = part[rows]
        weights, bias, _ = fit_weights(scores[:, among], truth[among], prior)
        logits = np.tensordot(weights, scores[:, among], 1) + bias
        logits = np.where(truth.allowed[among], logits, IMPOSSIBLE)
        probabilities[rows[among]] = (
            special.expit(logits) if leaf.multi_label else special.softmax(logits, axis=1)
        )
    return probabilities


def _findings(
    table: Table, schema: Schema, task: Task, examples: Examples, found: np.ndarray
) -> pd.DataFrame:
    """Indexed by example."""
    answers, alone = examples.answers[task.name], dataclasses.replace(task, parent=None)
    choice = choose(
        dataclasses.replace(schema, tasks=(alone,)), {task.name: found}, {task.name: 0.5}
    )
    chosen, given = choice[task.name].chosen, answers.targets
    if task.multi_label:  # that of the least likely yes or no
        probability = np.where(given, found, 1 - found).min(axis=1)
    else:
        probability = found[np.arange(len(found)), given]
    differs = ~choice[task.name].right(given) & ~np.isnan(probability)

    names = np.fromiter(table.row_names, object)[examples.positions]
    conflicts = _conflicts(examples, task, names)
    lines = pd.DataFrame(
        {
            "row": pd.Series(names).infer_objects(),
            "column": task.column,
            "label": labels_as_given(task, given),
            "label_probability": probability,
            "suggested": labels_as_given(task, chosen),
            "conflicts_with": conflicts,
            "text": examples.rows.texts,
        }
    )
    return lines[answers.labelled & (differs | (conflicts != ""))]


def _conflicts(examples: Examples, task: Task, names: np.ndarray) -> np.ndarray:
    """For each example, the rows that repeat it in its domain with another label."""
    answers = examples.answers[task.name]
    _, kinds = np.unique(answers.targets, axis=0, return_inverse=True)
    keys = {"repeat": examples.repeats, "domain": examples.rows.domains}
    rows = pd.DataFrame(keys | {"kind": kinds})[answers.labelled]
    rows = rows[rows.groupby(list(keys))["kind"].transform("nunique") > 1]
    conflicts = np.full(len(examples), "", object)
    for _, copies in rows.groupby(list(keys)):
        for kind, same in copies.groupby("kind"):
            others = copies.index[copies["kind"] != kind][:_CONFLICTS_LISTED]
            conflicts[same.index] = ", ".join(map(str, names[others]))
    return conflicts
