"""The whole fit: encode, train the members, and blend them on held-out rows."""

import numpy as np

from tfmodels.assemble import Parts
from tfmodels.data.examples import Examples
from tfmodels.progress import log
from tfmodels.schema import Schema
from tfmodels.training.encoding import choose_encoders, network_inputs
from tfmodels.training.ensemble import HeldOutLogits, by_label_set, ensemble, network_alone
from tfmodels.training.members import LinearMembers
from tfmodels.training.network import Trainer
from tfmodels.training.precision import computing_in, training_policy
from tfmodels.training.settings import Settings

# The network runs folds until this many rows are held out in each label set, or that many in all.
_ROWS_IN_EACH, _ROWS_IN_ALL = 180, 1_000
_MOST_ROWS_TO_REFIT = 50_000
# N-gram members get the room that the network leaves in a file of under 50 MB.
_FILE_BYTES = 46_000_000
_NGRAM_BYTES = (8_000_000, 28_000_000)

History = dict[str, list[float]]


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
        blends = [network_alone(schema, task, examples, held_out) for task in schema.leaves]
        return Parts(schema, encoders, network, [[]] * len(blends), blends), history
    pretrained = settings.encoder or settings.vectors
    room = _FILE_BYTES - (0 if pretrained else 4 * network.count_params())
    linear = LinearMembers(schema, examples, encoders, inputs, int(np.clip(room, *_NGRAM_BYTES)))
    fitted = [ensemble(schema, task, examples, linear, held_out) for task in schema.leaves]
    members, blends = map(list, zip(*fitted, strict=True))
    return Parts(schema, encoders, network, members, blends, linear.summaries), history


def _train_network(
    trainer: Trainer, schema: Schema, examples: Examples, settings: Settings
) -> tuple[HeldOutLogits, History]:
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
