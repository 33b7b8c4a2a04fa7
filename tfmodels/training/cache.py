"""Frozen networks run once for each distinct input, and their features lie on disk."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfmodels.data.pipeline import pad
from tfmodels.files import replacing, writable_folder
from tfmodels.pretrained.hub import digest
from tfmodels.progress import progress
from tfmodels.training.precision import computing_in

_BATCH = 8


class Features(Sequence[np.ndarray]):
    """One array a row, memory-mapped when it is asked for. A row without a file is zeros."""

    def __init__(self, paths: Sequence[Path | None], shape: tuple[int, ...]) -> None:
        self.paths = paths
        self._absent = np.zeros(shape, "float16")

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, row: Any) -> Any:
        path = self.paths[row]
        return self._absent if path is None else np.load(path, mmap_mode="r")


class FeatureCache:
    """Files are named for the network's weights and the input's content, so none can be stale."""

    def __init__(self, root: Path, network: keras.Model, policy: str) -> None:
        self._network = network
        self._policy = policy
        self._folder = writable_folder(root / f"{network.name}-{digest(network)[:24]}-{policy}")
        signature = [tf.TensorSpec(network.input.shape, network.input.dtype)]
        self._run = tf.function(lambda x: network(x, training=False), signature, autograph=False)

    def of_tokens(self, tokens: Sequence[np.ndarray]) -> Features:
        """The states of each row of token ids."""
        keys = [hashlib.sha256(ids.tobytes()).hexdigest() for ids in tokens]

        def compute(rows: list[int]) -> list[np.ndarray]:
            states = self._run(pad([tokens[row] for row in rows])).numpy()
            return [each[: len(tokens[row])] for each, row in zip(states, rows, strict=True)]

        by_length = sorted(range(len(tokens)), key=lambda row: len(tokens[row]))
        return self._fill("Encoding texts", keys, by_length, compute)

    def of_pictures(self, digests: Sequence[str], read: Callable[[int], bytes]) -> Features:
        """The regions of each row's picture. A row whose digest is `""` has none."""

        def compute(rows: list[int]) -> list[np.ndarray]:
            return list(self._run(tf.constant([read(row) for row in rows])).numpy())

        return self._fill("Encoding pictures", digests, range(len(digests)), compute)

    def _fill(
        self,
        label: str,
        keys: Sequence[str],
        order: Sequence[int],
        compute: Callable[[list[int]], list[np.ndarray]],
    ) -> Features:
        paths = [self._folder / f"{key}.npy" if key else None for key in keys]
        distinct = {path: row for row in order if (path := paths[row]) is not None}
        missing = [(path, row) for path, row in distinct.items() if not path.exists()]
        with computing_in(self._policy, self._network), progress(label, total=len(missing)) as bar:
            for start in range(0, len(missing), _BATCH):
                batch = dict(missing[start : start + _BATCH])
                for path, features in zip(batch, compute(list(batch.values())), strict=True):
                    with replacing(path) as draft:
                        np.save(draft, features.astype("float16"))
                bar.update(len(batch))
        return Features(paths, tuple(size or 0 for size in self._network.output_shape[1:]))
