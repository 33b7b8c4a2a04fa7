"""One task's members, cross-validated, weighed against the network, and refitted."""

import dataclasses
from dataclasses import dataclass

import numpy as np
from scipy import special

from tfmodels.assemble import Member
from tfmodels.data.examples import Examples
from tfmodels.layers.decide import Blend
from tfmodels.layers.heads import IMPOSSIBLE
from tfmodels.progress import progress
from tfmodels.schema import NO_DOMAIN, Schema, Task
from tfmodels.training.blending import Truth, choose_threshold, fit_weights
from tfmodels.training.members import LinearMembers

_ROWS_TO_WEIGH_ON = 2_000
_ROWS_FOR_OWN_WEIGHTS = 300
_SHARES_PRIOR = np.array([0.2, 0.8])  # of the network, and of the linear members together


@dataclass(frozen=True)
class HeldOutLogits:
    """The network's logits for the examples `rows`, by task, from runs that had not seen them."""

    rows: np.ndarray
    whole: dict[str, np.ndarray]
    text_only: dict[str, np.ndarray]


def by_label_set(schema: Schema, task: Task, examples: Examples) -> list[np.ndarray]:
    """For each of a task's label sets, which examples are labelled from it."""
    label_sets = np.take(task.label_set_by_domain, examples.rows.domains)
    labelled = _labelled(schema, task, examples)
    return [labelled & (label_sets == index) for index in range(len(task.label_sets))]


def network_alone(schema: Schema, task: Task, examples: Examples, network: HeldOutLogits) -> Blend:
    ones = [[1.0]] * len(task.label_set_by_domain)
    blend = Blend(levels=[0], weights=ones, picture_weights=ones)
    if not task.multi_label:
        return blend
    usable = _labelled(schema, task, examples)[network.rows]
    truth = Truth.of(schema, task, examples, network.rows[usable])
    probabilities = special.expit(network.whole[task.name][usable])
    return dataclasses.replace(blend, threshold=choose_threshold(probabilities, truth, False))


def ensemble(
    schema: Schema, task: Task, examples: Examples, linear: LinearMembers, network: HeldOutLogits
) -> tuple[list[Member], Blend]:
    """Rows with a picture and rows without get their own weights, and so does each label set.

    So does a domain with rows enough, as domains can share labels and little else.
    """
    candidates, parts = linear.candidates(task), by_label_set(schema, task, examples)
    splits = examples.splits(_labelled(schema, task, examples), _ROWS_TO_WEIGH_ON, parts)
    rows = np.concatenate([np.zeros(0, int), *(held_out for _, held_out in splits)])
    scores = np.zeros((len(candidates), len(rows), len(task.labels)), "float32")
    for index, each in enumerate(progress(f"Linear members for {task.name}", candidates)):
        folds = [linear.scores(each.fit(seen), task, held_out) for seen, held_out in splits]
        scores[index] = np.concatenate([scores[index, :0], *folds])
    truth, domains = Truth.of(schema, task, examples, rows), examples.rows.domains[rows]
    prior = np.array([each.prior for each in candidates])
    pooled = np.array([not each.per_domain for each in candidates])
    _, common, in_network = np.intersect1d(rows, network.rows, return_indices=True)

    def weigh(among: np.ndarray, logits: np.ndarray, used: np.ndarray) -> np.ndarray:
        """Weights for the network and the `used` candidates, on the rows `among`."""
        weights = np.zeros(len(candidates))
        weights[used], _, _ = fit_weights(scores[:, among][used], truth[among], prior[used])
        # The network has seen fewer folds, so it is weighed in a second step.
        both = common[among[common]]
        pair = np.stack([logits[among[common]], np.tensordot(weights, scores[:, both], 1)])
        shares, _, _ = fit_weights(pair, truth[both], _SHARES_PRIOR)
        return np.append(shares[0], shares[1] * weights)

    def weigh_domains(usable: np.ndarray, logits: np.ndarray, used: np.ndarray) -> np.ndarray:
        label_sets = np.maximum(task.label_set_by_domain, 0)
        table = np.stack([weigh(part[rows] & usable, logits, used) for part in parts])[label_sets]
        for domain in np.flatnonzero(np.bincount(domains[usable]) >= _ROWS_FOR_OWN_WEIGHTS):
            table[domain] = weigh(usable & (domains == domain), logits, used)
        if not pooled.all():  # these domains have no members of their own to lean on
            headless, shared = np.array([NO_DOMAIN, *task.one_sided]), pooled & table.any(0)[1:]
            for index in np.unique(label_sets[headless]):
                weights = weigh(parts[index][rows] & usable, logits, shared)
                table[headless[label_sets[headless] == index]] = weights
        return table

    without, whole = (x[task.name][in_network] for x in (network.text_only, network.whole))
    pictured = np.array([bool(examples.digests[row]) for row in rows], bool)
    of_text = np.array([each.reads != "picture" for each in candidates])
    weights = picture_weights = weigh_domains(np.ones_like(pictured), without, of_text)
    if schema.image:
        picture_weights = weigh_domains(pictured, whole, np.ones_like(of_text))

    scale, rule = 1.0, dict[str, float]()
    if task.multi_label:
        applied = np.where(pictured[:, None], picture_weights[domains], weights[domains])[common]
        blended = np.einsum("rm,mrl->rl", applied, np.concatenate([whole[None], scores[:, common]]))
        scale, rule = _multi_label_rule(blended, truth[common])
    kept = np.append(True, (weights + picture_weights).any(axis=0)[1:])
    final = np.flatnonzero(examples.final)
    members = [each.fit(final) for each, keep in zip(candidates, kept[1:], strict=True) if keep]
    return members, Blend(
        levels=[0, *(member.level for member in members)],
        weights=(scale * weights[:, kept]).tolist(),
        picture_weights=(scale * picture_weights[:, kept]).tolist(),
        **rule,
    )


def _labelled(schema: Schema, task: Task, examples: Examples) -> np.ndarray:
    top, _ = schema.levels(task)[-1]
    return examples.answers[top.name].labelled


def _multi_label_rule(logits: np.ndarray, truth: Truth) -> tuple[float, dict[str, float]]:
    """A factor for the weights, and the rest of a multi-label `Blend`."""
    best = np.where(truth.allowed, logits, IMPOSSIBLE).max(axis=1, keepdims=True)
    terms = np.stack([logits, np.broadcast_to(-best, logits.shape)])
    factors, bias, _ = fit_weights(terms, truth, np.array([1.0, 0.0]))
    probabilities = special.expit(np.tensordot(factors, terms, 1) + bias)
    scale = max(factors[0], 1e-6)
    threshold = choose_threshold(probabilities, truth, calibrated=True)
    return scale, {"bias": bias, "rivalry": float(factors[1] / scale), "threshold": threshold}
