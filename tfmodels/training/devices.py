"""Training on several GPUs or machines, through the same `fit` as on one."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfmodels.errors import InputError

_LENGTH_STEP = 32


def default_strategy() -> tf.distribute.Strategy:
    """The machines of `TF_CONFIG`, or else all of this machine's GPUs."""
    try:
        if tf.distribute.cluster_resolver.TFConfigClusterResolver().cluster_spec():
            return _all_machines()
    except (ValueError, RuntimeError) as error:
        raise InputError(f"Cannot join the cluster in TF_CONFIG: {error}") from error
    if len(tf.config.list_logical_devices("GPU")) > 1:
        return tf.distribute.MirroredStrategy()
    return tf.distribute.get_strategy()


@functools.cache  # a process can join only once
def _all_machines() -> tf.distribute.Strategy:
    return tf.distribute.MultiWorkerMirroredStrategy()


def spans_machines(strategy: tf.distribute.Strategy) -> bool:
    replicas = strategy.num_replicas_in_sync
    return replicas > 1 and replicas > len(strategy.extended.worker_devices)


def is_chief(strategy: tf.distribute.Strategy) -> bool:
    return not spans_machines(strategy) or strategy.extended.should_checkpoint


def as_chief_has_it(strategy: tf.distribute.Strategy, values: np.ndarray) -> np.ndarray:
    """Machines round differently, but must start from the same weights and stop together."""
    if not spans_machines(strategy):
        return values
    own = strategy.experimental_distribute_values_from_function(
        lambda replica: tf.constant(values * (replica.replica_id_in_sync_group == 0))
    )
    return strategy.reduce("SUM", own, axis=None).numpy()


@contextlib.contextmanager
def mirrored(network: keras.Model, strategy: tf.distribute.Strategy) -> Iterator[keras.Model]:
    """A copy of `network` on every device, whose weights it gets in the end."""
    if strategy is tf.distribute.get_strategy():
        yield network
        return
    with strategy.scope():
        copy = keras.models.clone_model(network)
    copy.set_weights([as_chief_has_it(strategy, each) for each in network.get_weights()])
    yield copy
    network.set_weights(copy.get_weights())


class Trainable(keras.Model):
    """Mends the two places where Keras's `fit` fails on several machines."""

    def train_step(self, data: Any) -> dict[str, Any]:
        logs = super().train_step(data)
        if spans_machines(self.distribute_strategy):  # Keras averages them along an axis
            return {name: value[None] for name, value in logs.items()}
        return logs

    def _maybe_symbolic_build(self, *args: Any, **kwargs: Any) -> None:
        """Keras's averages a batch over the replicas. The first step builds what it would."""


def for_devices(dataset: tf.data.Dataset, strategy: tf.distribute.Strategy) -> tf.data.Dataset:
    """Batches that every replica gets an equal share of, in few shapes if a GPU reads them."""
    convert, replicas = tf.autograph.experimental.do_not_convert, strategy.num_replicas_in_sync
    if tf.config.get_visible_devices("GPU"):
        dataset = dataset.map(convert(_in_few_lengths))
    if replicas == 1:
        return dataset
    options = tf.data.Options()
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.DATA
    return dataset.map(convert(lambda *batch: _filled(replicas, *batch))).with_options(options)


def _in_few_lengths(inputs: dict, targets: dict, weights: dict) -> tuple[dict, ...]:
    """cuDNN searches for its best algorithm again at each new shape."""
    time = [[0, 0], [0, -tf.shape(inputs["tokens"])[1] % _LENGTH_STEP]]
    longer = {"tokens": tf.pad(inputs["tokens"], time)}
    if "states" in inputs:
        longer["states"] = tf.pad(inputs["states"], [*time, [0, 0]])
    return inputs | longer, targets, weights


def _filled(replicas: int, inputs: dict, targets: dict, weights: dict) -> tuple[dict, ...]:
    """With repeats that weigh nothing, so that the mean loss is the same."""
    size = tf.shape(inputs["tokens"])[0]
    rows = tf.range(size + -size % replicas)
    inputs, targets, weights = tf.nest.map_structure(
        lambda x: tf.gather(x, rows % size), (inputs, targets, weights)
    )
    factor = tf.where(rows < size, tf.cast(tf.size(rows) / size, tf.float32), 0.0)
    return inputs, targets, {name: each * factor for name, each in weights.items()}
