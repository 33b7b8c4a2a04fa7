"""The networks on a GPU through Keras's JAX backend, in each precision, beside PyTorch.

This checks the networks' arithmetic on a card that TensorFlow cannot use. It does not check
`Classifier`, which needs TensorFlow: `mixed_precision.py` does. Set `KERAS_BACKEND=jax`.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import keras
import numpy as np
import peers
from common import corpus, record

import tfmodels
from tfmodels.models import TextSpec
from tfmodels.training.precision import computing_in

POLICIES = ["float32", "mixed_bfloat16", "mixed_float16"]
EPOCHS, BATCH, TOKENS, MULTIPLE = 2, 64, 320, 32


def ours(name: str, policy: str, size: int, schema: tfmodels.schema.Schema) -> peers.Peer:
    keras.utils.set_random_seed(0)
    network = getattr(tfmodels.models, name)(schema, TextSpec(size))
    optimizer = keras.optimizers.Adam()
    if policy == "mixed_float16":
        optimizer = keras.optimizers.LossScaleOptimizer(optimizer)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    for layer in network._flatten_layers():  # only their TensorFlow kernels cannot be compiled
        layer.supports_jit = True
    network.compile(optimizer, loss, jit_compile=True)

    def inputs(tokens: np.ndarray, domain: np.ndarray) -> dict[str, np.ndarray]:
        padded = np.pad(tokens, [(0, 0), (0, -tokens.shape[1] % MULTIPLE)])
        return {"tokens": padded.astype("int32"), "domain": domain.astype("int32") + 1}

    def train(batches: list) -> None:
        steps = ((inputs(tokens, domain), {"label": label}) for tokens, domain, label in batches)
        with computing_in(policy, network):
            network.fit(steps, steps_per_epoch=len(batches), shuffle=False, verbose=0)

    def predict(batches: list) -> list:
        with computing_in(policy, network):
            return [network.predict_on_batch(inputs(*batch[:2]))["label"] for batch in batches]

    return train, predict


def measure(peer: peers.Peer, seen: list, unseen: list) -> dict:
    """The first pass compiles, so the last is timed."""

    def timed(run: Callable, batches: list, passes: int) -> tuple[float, list]:
        for _ in range(passes):
            start = time.perf_counter()
            result = run(batches)
        return time.perf_counter() - start, result

    epoch, _ = timed(peer[0], seen, EPOCHS)
    prediction, logits = timed(peer[1], unseen, 2)
    right = np.concatenate(logits).argmax(1) == np.concatenate([batch[2] for batch in unseen])
    return {"epoch": epoch, "predict": prediction, "accuracy": 100 * right.mean()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=["mtl_rc", "fs_mtl", "coattention"])
    parser.add_argument("--rows", type=int, default=25_000)
    flags = parser.parse_args()
    train, test = corpus("fdu-mtl")
    train = train.query("label != ''").sample(flags.rows // BATCH * BATCH, random_state=0)
    schema = tfmodels.infer_schema(train, "text", "label", domain="domain")
    tokenizer = peers.Tokenizer(train)
    size, seen = len(tokenizer.ids) + 2, tokenizer.batches(train, BATCH, TOKENS)
    unseen = tokenizer.batches(test[: flags.rows], 4 * BATCH, TOKENS)

    contenders = {
        (name, policy): partial(ours, name, policy, size, schema)
        for name in flags.models
        for policy in POLICIES
    }
    for policy in POLICIES[:2]:
        arguments = (size, len(schema.domains), policy != "float32", "cuda")
        contenders["mtl_rc in PyTorch", policy] = partial(peers.pytorch, *arguments)
    for (name, policy), build in contenders.items():
        row = {"network": name, "precision": policy, **measure(build(), seen, unseen)}
        record("gpu_networks", [row], ["network", "precision"])


if __name__ == "__main__":
    main()
