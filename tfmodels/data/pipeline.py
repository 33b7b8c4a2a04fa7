"""Encoded rows to batches of similar length, as `tf.data`."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

# Each input of a network, with one array for each row. `tokens` is always among them.
type Inputs = Mapping[str, Any]
type Arrays = Mapping[str, np.ndarray]

_BATCHES_SORTED_TOGETHER = 50


def pad(rows: Sequence[np.ndarray]) -> np.ndarray:
    """Stack arrays, filling the end of their first axis with zeros."""
    batch = np.zeros((len(rows), max(map(len, rows)), *rows[0].shape[1:]), rows[0].dtype)
    for padded, row in zip(batch, rows, strict=True):
        padded[: len(row)] = row
    return batch


def gather(inputs: Inputs, rows: np.ndarray) -> dict[str, np.ndarray]:
    return {
        name: values[rows] if isinstance(values, np.ndarray) else pad([values[i] for i in rows])
        for name, values in inputs.items()
    }


def sorted_batches(lengths: np.ndarray, size: int) -> list[np.ndarray]:
    """Positions in `lengths`, batched from the shortest to the longest."""
    order = np.argsort(lengths, kind="stable")
    return [order[start : start + size] for start in range(0, len(order), size)]


def _like_lengths(
    lengths: np.ndarray, size: int, generator: np.random.Generator
) -> list[np.ndarray]:
    """Positions in `lengths`, in random batches that need little padding."""
    order, pool = generator.permutation(len(lengths)), size * _BATCHES_SORTED_TOGETHER
    # Blurred lengths let a small table's rows meet other neighbours in each epoch.
    blurred = lengths * generator.uniform(0.9, 1.1, len(lengths))
    pools = [order[start : start + pool] for start in range(0, len(order), pool)]
    return [rows[batch] for rows in pools for batch in sorted_batches(blurred[rows], size)]


def make_dataset(
    inputs: Inputs,
    targets: Arrays,
    weights: Arrays,
    batch_size: int = 16,
    seed: int = 0,
    draw: Callable[[np.random.Generator], np.ndarray] | None = None,
    groups: np.ndarray | None = None,
    passes: Iterator[int] | None = None,
) -> tf.data.Dataset:
    """Batches of `(inputs, targets, weights)` for `fit`, shuffled anew on each pass.

    Args:
        inputs: For each of the network's inputs, an array for each row.
        targets: For each of its outputs, a target for each row.
        weights: Likewise. A weight of 0 means that the output does not apply to the row.
        batch_size: Rows in a batch.
        seed: Decides the order of every pass.
        draw: Chooses a pass's rows, always as many. By default, all that have some weight.
        groups: A number for each row. A batch then holds rows of one number.
        passes: Numbers the passes, whose order depends on it. By default, from 0.
    """
    lengths = np.array([len(tokens) for tokens in inputs["tokens"]])
    weighted = np.flatnonzero(sum(weights.values()))
    choose = draw or (lambda _: weighted)
    numbers = passes or itertools.count()

    def batch(rows: np.ndarray) -> tuple[Arrays, ...]:
        return tuple(gather(part, rows) for part in (inputs, targets, weights))

    specs = tuple(map(batch_spec, batch(weighted[:1])))
    flat_specs = tf.nest.flatten(specs)

    def batches_of_pass(number: int) -> list[np.ndarray]:
        generator = np.random.default_rng([seed, number])
        rows = choose(generator)
        parts = [rows] if groups is None else [rows[groups[rows] == x] for x in set(groups[rows])]
        batches = [
            part[batch]
            for part in parts
            for batch in _like_lengths(lengths[part], batch_size, generator)
        ]
        return [batches[index] for index in generator.permutation(len(batches))]

    def plan() -> tuple[np.ndarray, np.ndarray]:
        batches = batches_of_pass(next(numbers))
        return np.concatenate(batches).astype("int64"), np.fromiter(map(len, batches), "int64")

    def one_pass(_: tf.Tensor) -> tf.data.Dataset:
        rows, sizes = tf.numpy_function(plan, [], [tf.int64, tf.int64])
        batches = tf.RaggedTensor.from_row_lengths(tf.reshape(rows, [-1]), tf.reshape(sizes, [-1]))
        return tf.data.Dataset.from_tensor_slices(batches)

    def load(rows: tf.Tensor) -> tuple[Arrays, ...]:
        dtypes = [spec.dtype for spec in flat_specs]
        arrays = tf.numpy_function(lambda rows: tf.nest.flatten(batch(rows)), [rows], dtypes)
        shaped = map(tf.ensure_shape, arrays, (spec.shape for spec in flat_specs), strict=True)
        return tf.nest.pack_sequence_as(specs, list(shaped))

    # Not `from_generator`: it makes the whole process's allocator give freed memory back at once,
    # only to ask for it again in the next step.
    convert = tf.autograph.experimental.do_not_convert
    dataset = tf.data.Dataset.range(1).flat_map(convert(one_pass)).map(convert(load))
    steps = len(batches_of_pass(0))
    dataset = dataset.apply(tf.data.experimental.assert_cardinality(steps)).prefetch(4)
    # The autotuner's thread sleeps for ever longer spells, and the end of a pass waits for it.
    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.with_options(options)


def batch_spec(batch: Arrays) -> dict[str, tf.TensorSpec]:
    """Describes batches like `batch`, of any size and any length of text."""

    def spec(name: str, array: np.ndarray) -> tf.TensorSpec:
        varying = 2 if name in ("tokens", "states") else 1
        return tf.TensorSpec((None,) * varying + array.shape[varying:], array.dtype)

    return {name: spec(name, array) for name, array in batch.items()}
