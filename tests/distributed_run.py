"""Trains on the sample, on the devices that `sys.argv[1]` names. It needs a process of its own."""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

import tfmodels

SAMPLE = Path(__file__).parent.parent / "datasets" / "reviews"


def train(folder, strategy=None):
    """Without dropout, whose draws depend on the devices. The last batch does not divide by two."""
    options = {"units": 8, "filters": 8, "dropout": 0.0, "word_dropout": 0.0}
    classifier = tfmodels.Classifier(
        "review", "sentiment", domain="category", options=options, epochs=2, batch_size=31
    )
    classifier.fit(
        SAMPLE / "train.csv",
        validation=SAMPLE / "test.csv",
        out=folder / "model.keras",
        log_dir=folder / "logs",
        strategy=strategy,
    )
    return classifier.embed(SAMPLE / "test.csv")


if __name__ == "__main__":
    devices, folder = sys.argv[1], Path(sys.argv[2])
    strategy = None
    if devices == "two-cpus":
        [cpu] = tf.config.list_physical_devices("CPU")
        halves = [tf.config.LogicalDeviceConfiguration()] * 2
        tf.config.set_logical_device_configuration(cpu, halves)
        strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    np.save(folder / "vectors.npy", train(folder, strategy))
