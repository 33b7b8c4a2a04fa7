"""One task's members, cross-validated, weighed against the network, and refitted."""

import dataclasses
from dataclasses import dataclass

import numpy as np
from scipy import special

from tfmodels.assemble import Member
from tfmodels.data.examples import Examples
from tfmodels.layers.blend import NGRAM_UNITS, Blend
from tfmodels.layers.heads import IMPOSSIBLE
from tfmodels.schema import NO_DOMAIN, Schema, Task
from tfmodels.training.blending import Truth, choose_exit, choose_threshold, fit_weights
from tfmodels.training.members import LinearMembers

_ROWS_TO_WEIGH_ON = 2_000
_ROWS_FOR_OWN_WEIGHTS = 300
_ROWS_FOR_AN_EXIT = 1_000


@dataclass(frozen=True)
class FirstMember:
    """The scores, by task, of a blend's first member for examples `rows` that it has not seen.

    `shares` are its weight and that of the linear members together, where there is no evidence.
    """

    rows: np.ndarray
    whole: dict[str, np.ndarray]
    text_only: dict[str, np.ndarray]
    reads: str = "network"
    shares: tuple[float, float] = (0.2, 0.8)


@dataclass(frozen=True)
class Fitted:
    """A blend, its members, and its `probabilities` for the held-out examples `rows`."""

    blend: Blend
    members: list[Member]
    rows: np.ndarray
    probabilities: np.ndarray


def by_label_set(schema: Schema, task: Task, examples: Examples) -> list[np.ndarray]:
    """For each of a task's label sets, which examples are labelled from it."""
    label_sets = np.take(task.label_set_by_domain, examples.rows.domains)
    among = labelled(schema, task, examples)
    return [among & (label_sets == index) for index in range(len(task.label_sets))]


def network_alone(schema: Schema, task: Task, examples: Examples, first: FirstMember) -> Fitted:
    ones = [[1.0]] * len(task.label_set_by_domain)
    blend = Blend(task.name, len(task.labels), [first.reads], [0], ones, ones)
    usable = labelled(schema, task, examples)[first.rows]
    rows, logits = first.rows[usable], first.whole[task.name][usable]
    found = blend.probabilities(schema, [logits], examples.rows.domains[rows]).numpy()
    if task.multi_label:
        threshold = choose_threshold(found, Truth.of(schema, task, examples, rows), False)
        blend = dataclasses.replace(blend, threshold=threshold)
    return Fitted(blend, [], rows, found)


def ensemble(
    schema: Schema, task: Task, examples: Examples, linear: LinearMembers, first: FirstMember
) -> Fitted:
    """Rows with a picture and rows without get their own weights, and so does each label set.

    So does a domain with rows enough, as domains can share labels and little else.
    """
    candidates, parts = linear.candidates(task), by_label_set(schema, task, examples)
    splits = examples.splits(labelled(schema, task, examples), _ROWS_TO_WEIGH_ON, parts)
    rows, scores = linear.out_of_fold(task, candidates, splits)
    truth, domains = Truth.of(schema, task, examples, rows), examples.rows.domains[rows]
    prior = np.array([each.prior for each in candidates])
    pooled = np.array([not each.per_domain for each in candidates])
    _, common, in_first = np.intersect1d(rows, first.rows, return_indices=True)

    def weigh(among: np.ndarray, logits: np.ndarray | None, used: np.ndarray) -> np.ndarray:
        """Weights for the first member's `logits` and the `used` candidates, on rows `among`."""
        weights = np.zeros(len(candidates))
        weights[used], _, _ = fit_weights(scores[:, among][used], truth[among], prior[used])
        if logits is None:
            return np.append(0, weights)
        # The network has seen fewer folds, so it is weighed in a second step.
        both = common[among[common]]
        pair = np.stack([logits[among[common]], np.tensordot(weights, scores[:, both], 1)])
        shares, _, _ = fit_weights(pair, truth[both], np.array(first.shares))
        return np.append(shares[0], shares[1] * weights)

    def by_domain(usable: np.ndarray, logits: np.ndarray | None, used: np.ndarray) -> np.ndarray:
        label_sets = np.maximum(task.label_set_by_domain, 0)
        table = np.stack([weigh(part[rows] & usable, logits, used) for part in parts])[label_sets]
        for domain in np.flatnonzero(np.bincount(domains[usable]) >= _ROWS_FOR_OWN_WEIGHTS):
            table[domain] = weigh(usable & (domains == domain), logits, used)
        if not pooled.all():  # these domains have no members of their own to lean on
            headless, shared = np.array([NO_DOMAIN, *task.one_sided]), pooled & table[:, 1:].any(0)
            for index in np.unique(label_sets[headless]):
                weights = weigh(parts[index][rows] & usable, logits, shared)
                table[headless[label_sets[headless] == index]] = weights
        return table

    without, whole = (x[task.name][in_first] for x in (first.text_only, first.whole))
    pictured = np.array([bool(examples.digests[row]) for row in rows], bool)
    reads, everyone = np.array([each.reads for each in candidates]), np.ones(len(rows), bool)
    weights = picture_weights = by_domain(everyone, without, reads != "picture")
    if any(examples.digests):
        picture_weights = by_domain(pictured, whole, np.ones(len(reads), bool))

    scale, rule = 1.0, dict[str, float]()
    held_out = np.concatenate([whole[None], scores[:, common]])
    if task.multi_label:
        applied = np.where(pictured[:, None], picture_weights[domains], weights[domains])[common]
        scale, rule = _multi_label_rule(np.einsum("rm,mrl->rl", applied, held_out), truth[common])
    kept = np.append(True, (weights + picture_weights).any(axis=0)[1:])
    final = np.flatnonzero(examples.final)
    members = [each.fit(final) for each, keep in zip(candidates, kept[1:], strict=True) if keep]
    blend = Blend(
        task=task.name,
        labels=len(task.labels),
        reads=[first.reads, *(member.reads for member in members)],
        levels=[0, *(member.level for member in members)],
        weights=(scale * weights[:, kept]).tolist(),
        picture_weights=(scale * picture_weights[:, kept]).tolist(),
        doubt=1 / (int(np.sum(~examples.shortened[rows])) + 2),
        **rule,  # type: ignore[arg-type]
    )

    given = (schema, list(held_out[kept]), domains[common])
    cheap = kept[1:] & np.isin(reads, NGRAM_UNITS)
    may_exit = first.reads == "network" and cheap.any() and not task.multi_label
    if may_exit and np.sum(~examples.shortened[rows[common]]) >= _ROWS_FOR_AN_EXIT:
        full = blend.probabilities(*given, pictured[common]).numpy()
        quick_weights = by_domain(everyone, None, cheap)[:, 1:][:, cheap].tolist()
        exiting = dataclasses.replace(blend, quick_weights=quick_weights)
        if sure_from := choose_exit(exiting.quick(*given)[0].numpy(), full):
            blend = dataclasses.replace(exiting, sure_from=sure_from)
    return Fitted(
        blend, members, rows[common], blend.probabilities(*given, pictured[common]).numpy()
    )


def labelled(schema: Schema, task: Task, examples: Examples) -> np.ndarray:
    """Which examples have a label for `task`, or for a level above it."""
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
