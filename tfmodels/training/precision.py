"""Reduced precision is chosen at run time, and never saved."""

import contextlib
import os
import random
from collections.abc import Iterator
from pathlib import Path

import keras
import tensorflow as tf


def training_policy(precision: str) -> str:
    if precision != "auto":
        return precision
    gpus = tf.config.get_visible_devices("GPU")
    if not gpus:
        return "float32"
    details = map(tf.config.experimental.get_device_details, gpus)
    oldest = min(each.get("compute_capability", (0, 0)) for each in details)
    return "mixed_bfloat16" if oldest >= (8, 0) else "mixed_float16"


def frozen_policy(precision: str) -> str:
    """For BERT and VGG16, whose large products gain from bfloat16 on a CPU that has it."""
    policy = training_policy(precision)
    if precision == "auto" and policy == "float32" and _cpu_has_bfloat16():
        return "mixed_bfloat16"
    return policy


def _cpu_has_bfloat16() -> bool:
    features = Path("/proc/cpuinfo")
    has_kernels = os.environ.get("TF_ENABLE_ONEDNN_OPTS") != "0"
    return has_kernels and features.exists() and "avx512_bf16" in features.read_text()


@contextlib.contextmanager
def computing_in(policy: str, model: keras.Model) -> Iterator[None]:
    """Run a float32 `model` under `policy` for a while. Its output layers stay in float32."""
    layers = [
        inner
        for layer in model.layers
        if layer.name not in model.output_names
        for inner in layer._flatten_layers()
    ]
    try:
        for layer in layers:
            layer.dtype_policy = policy
        yield
    finally:
        for layer in layers:
            layer.dtype_policy = "float32"


@contextlib.contextmanager
def building(seed: int) -> Iterator[None]:
    """Make layers in float32 from `seed`, then give the caller's policy and random state back."""
    policy, state = keras.config.dtype_policy(), random.getstate()
    try:
        keras.config.set_dtype_policy("float32")
        random.seed(seed)  # where Keras draws the seeds of initializers and dropout from
        yield
    finally:
        keras.config.set_dtype_policy(policy)
        random.setstate(state)
