"""Check mixed precision on your own GPU: the same network and rows, in float32 and in another."""

import argparse
import time

import pandas as pd
import tensorflow as tf
from common import corpus

import tfmodels
from tfmodels.training.precision import training_policy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--precision", default=training_policy("auto"))
    parser.add_argument("--rows", type=int, default=20_000)
    flags = parser.parse_args()
    print("GPUs:", [gpu.name for gpu in tf.config.get_visible_devices("GPU")] or "none")
    train, test = corpus("fdu-mtl")
    train, results = train.query("label != ''").sample(flags.rows, random_state=0), {}
    for precision in dict.fromkeys(["float32", flags.precision]):
        classifier = tfmodels.Classifier(
            "text", "label", domain="domain", epochs=3, batch_size=64, precision=precision
        )
        start = time.perf_counter()
        classifier.fit(train[flags.rows // 10 :], validation=train[: flags.rows // 10])
        results[precision] = {
            "seconds": time.perf_counter() - start,
            "network's validation accuracy": 100 * classifier.history["val_accuracy"].iloc[-1],
            "test accuracy": 100 * classifier.evaluate(test)["label"].overall["accuracy"],
        }
    print(pd.DataFrame(results).round(1))


if __name__ == "__main__":
    main()
