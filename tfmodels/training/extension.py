"""New domains and label columns for a trained model: further members, and blends of their own."""

import dataclasses
from pathlib import Path

import numpy as np

from tfmodels.data.examples import Examples
from tfmodels.layers.blend import as_scores
from tfmodels.schema import Schema, Task
from tfmodels.serving import Trained
from tfmodels.training.encoding import network_inputs
from tfmodels.training.ensemble import FirstMember, ensemble, labelled
from tfmodels.training.fit import Result
from tfmodels.training.members import LinearMembers

_NGRAM_BYTES = 4_000_000
# The weights of the earlier answer and of the new members, where a few rows say nothing else.
_SHARES_OF_KNOWN_LABELS, _SHARES_OF_NEW_LABELS = (1.0, 0.25), (0.5, 0.8)


def extend(trained: Trained, schema: Schema, examples: Examples, cache_dir: Path) -> Result:
    """`schema` is grown from the model's own. Call it within `building`."""
    old, parts = trained.schema, trained.parts
    known = schema.ids_among(len(old.domains) + 1)[examples.rows.domains]
    rows = dataclasses.replace(examples.rows, domains=np.maximum(known, old.needs_domain))
    inputs = network_inputs(parts.encoders, examples, cache_dir, "float32") | trained.features(rows)
    linear = LinearMembers(schema, examples, parts.encoders, inputs, _NGRAM_BYTES, parts.summaries)
    earlier = trained.probabilities(rows)

    def first_member(task: Task) -> FirstMember:
        everyone = np.arange(len(examples))
        blend = next((blend for blend in parts.blends if blend.task == task.name), None)
        found = earlier[task.name][:, : blend.labels] if blend else np.zeros((len(rows), 1), "f")
        scores = {task.name: as_scores(task, found, len(task.labels)).numpy()}
        allowed = task.allowed()[examples.rows.domains[labelled(schema, task, examples)]]
        familiar = blend is not None and not allowed[:, blend.labels :].any()
        shares = _SHARES_OF_KNOWN_LABELS if familiar else _SHARES_OF_NEW_LABELS
        return FirstMember(everyone, scores, scores, "earlier", shares)

    fitted = []
    for task in schema.leaves:
        taught = np.unique(examples.rows.domains[labelled(schema, task, examples)])
        if len(taught):
            each = ensemble(schema, task, examples, linear, first_member(task))
            domains = taught.tolist() if task.name in earlier else []
            blend = dataclasses.replace(each.blend, domains=domains)
            fitted.append(dataclasses.replace(each, blend=blend))
    grown = dataclasses.replace(
        parts,
        schema=schema,
        blends=[*parts.blends, *(each.blend for each in fitted)],
        members=[*parts.members, *(each.members for each in fitted)],
        summaries=linear.summaries,
    )
    return Result(grown, fitted, trained.card["history"])
