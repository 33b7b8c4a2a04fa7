"""The whole fit: encode, train the members, and blend them on held-out rows."""

from dataclasses import dataclass

import numpy as np

from tfmodels.assemble import Parts, with_features
from tfmodels.data.examples import Examples
from tfmodels.progress import log
from tfmodels.schema import Schema
from tfmodels.training.board import Board
from tfmodels.training.devices import mirrored
from tfmodels.training.encoding import choose_encoders, network_inputs
from tfmodels.training.ensemble import FirstMember, Fitted, by_label_set, ensemble, network_alone
from tfmodels.training.members import MOST_NGRAM_BYTES, LinearMembers
from tfmodels.training.network import History, Trainer, best_epoch
from tfmodels.training.precision import computing_in, training_policy
from tfmodels.training.settings import Settings

# The network runs folds until this many rows are held out in each label set, or that many in all.
_ROWS_IN_EACH, _ROWS_IN_ALL = 180, 1_000
_MOST_ROWS_TO_REFIT = 50_000
# N-gram members get the room that the network leaves in a file of under 50 MB.
_FILE_BYTES = 46_000_000
_NGRAM_BYTES = (8_000_000, MOST_NGRAM_BYTES)


@dataclass(frozen=True)
class Result:
    """`fitted` has an item for each new blend. `history` is that of the network's first run."""

    parts: Parts
    fitted: list[Fitted]
    history: History


def fit(schema: Schema, examples: Examples, settings: Settings, board: Board | None) -> Result:
    """Call it within `building`."""
    encoders, text = choose_encoders(schema, examples, settings)
    inputs = network_inputs(encoders, examples, settings.cache_dir, settings.precision)
    network = settings.builder(schema, text, **settings.options)
    policy = training_policy(settings.precision)
    with mirrored(network, settings.strategy) as copy, computing_in(policy, copy):
        trainer = Trainer(copy, schema, examples, inputs, settings, policy == "mixed_float16")
        first, history = _train_network(trainer, schema, examples, settings, board)

    if settings.plain:
        summaries = {}
        fitted = [network_alone(schema, task, examples, first) for task in schema.leaves]
    else:
        pretrained = settings.encoder or settings.vectors
        room = np.clip(
            _FILE_BYTES - (0 if pretrained else 4 * network.count_params()), *_NGRAM_BYTES
        )
        linear = LinearMembers(schema, examples, encoders, inputs, int(room))
        summaries = linear.summaries
        fitted = [ensemble(schema, task, examples, linear, first) for task in schema.leaves]
    blends, members = [each.blend for each in fitted], [each.members for each in fitted]
    parts = Parts(schema, encoders, with_features(network), blends, members, summaries)
    return Result(parts, fitted, history)


def _train_network(
    trainer: Trainer, schema: Schema, examples: Examples, settings: Settings, board: Board | None
) -> tuple[FirstMember, History]:
    everyone, nobody = np.flatnonzero(examples.final), np.zeros(0, int)
    once = settings.plain or settings.fine_tune
    anyone = np.ones(len(examples), bool)
    parts = [part for task in schema.leaves for part in by_label_set(schema, task, examples)]
    enough = examples.splits(anyone, _ROWS_IN_EACH, parts)
    splits = min(enough, examples.splits(anyone, 1 if once else _ROWS_IN_ALL), key=len)
    if not splits:
        log.warning("No row can be held out without losing a class, so nothing is validated.")
        splits = [(everyone, nobody)]

    runs, histories = [], []
    for number, (rows, held_out) in enumerate(splits):
        if number:
            trainer.restart()
        label = "Training" if len(splits) == 1 else f"Fold {number + 1} of {len(splits)}"
        watcher = None if number else board
        histories.append(trainer.train(label, rows, held_out, settings.epochs, watcher))
        whole = trainer.logits(held_out)
        runs.append((whole, trainer.logits(held_out, pictures=False) if schema.image else whole))

    wasted = len(splits[-1][0]) < len(everyone)
    if wasted and not once and examples.origins.max() < _MOST_ROWS_TO_REFIT:
        best = np.mean([best_epoch(history) for history in histories])
        trainer.restart()
        trainer.train("Training on all rows", everyone, nobody, settings.epochs or round(best))

    with_pictures, without = (
        {task.name: np.concatenate([run[task.name] for run in route]) for task in schema.leaves}
        for route in zip(*runs, strict=True)
    )
    rows = np.concatenate([held_out for _, held_out in splits])
    return FirstMember(rows, with_pictures, without), histories[0]
