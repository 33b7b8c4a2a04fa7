"""The whole fit: encode, train the members, and blend them on held-out rows."""

import dataclasses
from dataclasses import dataclass

import numpy as np
from scipy import special

from tfmodels.assemble import Member, Parts
from tfmodels.data.examples import Examples
from tfmodels.layers.decide import Blend
from tfmodels.layers.heads import IMPOSSIBLE
from tfmodels.progress import log, progress
from tfmodels.schema import Schema, Task
from tfmodels.training.blending import Truth, choose_threshold, fit_weights
from tfmodels.training.encoding import choose_encoders, network_inputs, ngram_matrix
from tfmodels.training.members import LinearMembers
from tfmodels.training.network import Trainer
from tfmodels.training.precision import computing_in, training_policy
from tfmodels.training.settings import Settings

# Folds are run until this many rows have been held out. Linear members are cheap, and many.
_ROWS_FOR_NETWORK = 180
_ROWS_FOR_LINEAR = 2_000
_MOST_ROWS_TO_REFIT = 50_000
_NETWORK_PRIOR = 0.2

History = dict[str, list[float]]


@dataclass(frozen=True)
class HeldOutLogits:
    """The network's logits for the examples `rows`, by task, from runs that had not seen them."""

    rows: np.ndarray
    with_pictures: dict[str, np.ndarray]
    without_pictures: dict[str, np.ndarray]


def fit(schema: Schema, examples: Examples, settings: Settings) -> tuple[Parts, History]:
    """Call it within `building`. The history is that of the network's first run."""
    encoders, text = choose_encoders(schema, examples, settings)
    inputs = network_inputs(encoders, examples, settings)
    network = settings.builder(schema, text, **settings.options)
    policy = training_policy(settings.precision)
    with computing_in(policy, network):
        trainer = Trainer(network, schema, examples, inputs, settings, policy == "mixed_float16")
        held_out, history = _train_network(trainer, schema, examples, settings)

    if settings.plain:
        blends = [_network_alone(schema, task, examples, held_out) for task in schema.leaves]
        return Parts(schema, encoders, network, [[]] * len(blends), blends), history
    ngrams = ngram_matrix(encoders.words, examples.rows.texts)
    linear = LinearMembers(schema, examples, ngrams, inputs)
    fitted = [_blend(schema, task, examples, linear, held_out) for task in schema.leaves]
    members, blends = map(list, zip(*fitted, strict=True))
    return Parts(schema, encoders, network, members, blends, linear.summaries), history


def _train_network(
    trainer: Trainer, schema: Schema, examples: Examples, settings: Settings
) -> tuple[HeldOutLogits, History]:
    everyone, nobody = np.flatnonzero(examples.final), np.zeros(0, int)
    once = settings.plain or settings.fine_tune
    splits = examples.splits(1 if once else _ROWS_FOR_NETWORK, np.ones(len(examples), bool))
    if not splits:
        log.warning("No row can be held out without losing a class, so nothing is validated.")
        splits = [(everyone, nobody)]

    runs, histories = [], []
    for number, (rows, held_out) in enumerate(splits):
        if number:
            trainer.restart()
        label = "Training" if len(splits) == 1 else f"Fold {number + 1} of {len(splits)}"
        histories.append(trainer.train(label, rows, held_out, settings.epochs, log=not number))
        whole = trainer.logits(held_out)
        runs.append((whole, trainer.logits(held_out, pictures=False) if schema.image else whole))

    wasted = len(splits[-1][0]) < len(everyone)
    if wasted and not once and examples.origins.max() < _MOST_ROWS_TO_REFIT:
        best = np.mean([np.argmin(history["val_calibrated_loss"]) + 1 for history in histories])
        trainer.restart()
        trainer.train(
            "Training on all rows", everyone, nobody, settings.epochs or round(best), False
        )

    with_pictures, without = (
        {task.name: np.concatenate([run[task.name] for run in route]) for task in schema.leaves}
        for route in zip(*runs, strict=True)
    )
    rows = np.concatenate([held_out for _, held_out in splits])
    return HeldOutLogits(rows, with_pictures, without), histories[0]


def _labelled(schema: Schema, task: Task, examples: Examples) -> np.ndarray:
    top, _ = schema.levels(task)[-1]
    return examples.answers[top.name].labelled


def _network_alone(schema: Schema, task: Task, examples: Examples, network: HeldOutLogits) -> Blend:
    blend = Blend(levels=[0], weights=[1.0], picture_weights=[1.0])
    if not task.multi_label:
        return blend
    usable = _labelled(schema, task, examples)[network.rows]
    truth = Truth.of(schema, task, examples, network.rows[usable])
    probabilities = special.expit(network.with_pictures[task.name][usable])
    return dataclasses.replace(blend, threshold=choose_threshold(probabilities, truth, False))


def _blend(
    schema: Schema, task: Task, examples: Examples, linear: LinearMembers, network: HeldOutLogits
) -> tuple[list[Member], Blend]:
    """Cross-validate a task's linear members, weigh them and the network, and refit them."""
    candidates, labelled = linear.candidates(task), _labelled(schema, task, examples)
    splits = examples.splits(_ROWS_FOR_LINEAR, labelled)
    rows = np.concatenate([np.zeros(0, int), *(held_out for _, held_out in splits)])
    scores = np.zeros((len(candidates), len(rows), len(task.labels)), "float32")
    for each, into in zip(
        progress(f"Linear members for {task.name}", candidates), scores, strict=True
    ):
        folds = [linear.scores(each.fit(seen), task, held_out) for seen, held_out in splits]
        np.concatenate([into[:0], *folds], out=into)
    truth = Truth.of(schema, task, examples, rows)
    _, mine, theirs = np.intersect1d(rows, network.rows, return_indices=True)

    def weigh(pictures: bool) -> tuple[np.ndarray, np.ndarray]:
        """Weights for the network and each candidate, and the logits that they give for `mine`."""
        used = np.array([pictures or each.reads != "picture" for each in candidates])
        prior = np.array([each.prior for each in candidates])
        weights = np.zeros(len(candidates))
        among = has_picture if pictures else np.ones(len(rows), bool)
        weights[used], _, _ = fit_weights(scores[used][:, among], truth[among], prior[used])

        # The network has seen fewer folds, so it is weighed in a second step.
        logits = (network.with_pictures if pictures else network.without_pictures)[task.name]
        pair = np.stack([logits[theirs], np.tensordot(weights, scores[:, mine], 1)])
        prior = np.array([_NETWORK_PRIOR, 1 - _NETWORK_PRIOR])
        shares, _, _ = fit_weights(pair[:, among[mine]], truth[mine[among[mine]]], prior)
        return np.append(shares[0], shares[1] * weights), np.tensordot(shares, pair, 1)

    has_picture = np.array([bool(examples.digests[row]) for row in rows], bool)
    weights, logits = weigh(pictures=False)
    picture_weights = weights
    if schema.image:
        picture_weights, picture_logits = weigh(pictures=True)
        logits = np.where(has_picture[mine, None], picture_logits, logits)

    scale, rule = _multi_label_rule(logits, truth[mine]) if task.multi_label else (1.0, {})
    kept = np.flatnonzero(np.append(True, np.maximum(weights, picture_weights)[1:] > 0))
    members = [candidates[i - 1].fit(np.flatnonzero(examples.final)) for i in kept[1:]]
    return members, Blend(
        levels=[0, *(member.level for member in members)],
        weights=(scale * weights[kept]).tolist(),
        picture_weights=(scale * picture_weights[kept]).tolist(),
        **rule,
    )


def _multi_label_rule(logits: np.ndarray, truth: Truth) -> tuple[float, dict[str, float]]:
    """A factor for the weights, and the rest of a multi-label `Blend`."""
    best = np.where(truth.allowed, logits, IMPOSSIBLE).max(axis=1, keepdims=True)
    terms = np.stack([logits, np.broadcast_to(-best, logits.shape)])
    factors, bias, _ = fit_weights(terms, truth, np.array([1.0, 0.0]))
    probabilities = special.expit(np.tensordot(factors, terms, 1) + bias)
    scale = max(factors[0], 1e-6)
    threshold = choose_threshold(probabilities, truth, calibrated=True)
    return scale, {"bias": bias, "rivalry": float(factors[1] / scale), "threshold": threshold}
