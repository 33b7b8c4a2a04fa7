"""Seconds an epoch: our BiLSTM-CNN against the same network from stock Keras layers.

Both read the same length-bucketed batches of 8,000 FDU-MTL reviews, and take turns.
"""

import argparse
import time

import keras
import numpy as np
from common import corpus, record
from keras import layers, ops

import tfmodels
from tfmodels.training import compile_network, prepare


def stock_network(vocabulary_size: int, domains: int) -> keras.Model:
    tokens = keras.Input((None,), dtype="int32", name="tokens")
    domain = keras.Input((), dtype="int32", name="domain")
    mask = ops.not_equal(tokens, 0)
    present = ops.expand_dims(ops.cast(mask, "float32"), -1)
    x = layers.Embedding(vocabulary_size, 100)(tokens)
    x = layers.Dropout(0.1, noise_shape=(None, None, 1))(x)
    x = layers.Bidirectional(layers.LSTM(100, return_sequences=True))(x, mask=mask) * present
    convolutions = [layers.Conv1D(100, w, padding="same", activation="relu") for w in (1, 2, 3)]
    x = layers.Concatenate()([layers.GlobalMaxPooling1D()(c(x) * present) for c in convolutions])
    heads = layers.Reshape((domains + 1, 2))(layers.Dense(2 * domains + 2)(layers.Dropout(0.3)(x)))
    logits = ops.einsum("bdu,bd->bu", heads, ops.one_hot(domain, domains + 1))
    return keras.Model({"tokens": tokens, "domain": domain}, {"label": logits})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--epochs", type=int, default=3)
    flags = parser.parse_args()

    table = corpus("fdu-mtl")[0].query("label != ''").sample(8000, random_state=0)
    schema = tfmodels.infer_schema(table, "text", "label", domain="domain")
    prepared = prepare(table, schema, max_tokens=300)
    dataset = prepared.dataset(table, flags.batch_size)
    ours = tfmodels.models.mtl_rc(schema, prepared.text)
    stock = stock_network(prepared.text.vocabulary_size, len(schema.domains))
    compile_network(ours, schema)
    compile_network(stock, schema, keras.optimizers.Adam())

    seconds = {"tfmodels": [], "stock": []}
    for epoch in range(flags.epochs + 1):
        for name, model in [("tfmodels", ours), ("stock", stock)]:
            start = time.perf_counter()
            model.fit(dataset if epoch else dataset.take(20), shuffle=False, verbose=0)
            seconds[name].append(time.perf_counter() - start)
    row = {f"{name}_seconds": np.median(times[1:]) for name, times in seconds.items()}
    row["ratio"] = row["stock_seconds"] / row["tfmodels_seconds"]
    record("epoch_speed", [{"batch_size": flags.batch_size, **row}], ["batch_size"])


if __name__ == "__main__":
    main()
