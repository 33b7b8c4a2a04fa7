import contextlib
import json
import os
import socket
import subprocess
import sys

import distributed_run
import numpy as np
import pytest
import tensorflow as tf

import tfmodels
from tfmodels.training import prepare
from tfmodels.training.devices import for_devices
from tfmodels.training.precision import training_policy


@pytest.fixture(scope="module")
def on_one_device(tmp_path_factory):
    return distributed_run.train(tmp_path_factory.mktemp("one-device"))


def start(devices, folder, **environment):
    folder.mkdir(exist_ok=True)
    command = [sys.executable, distributed_run.__file__, devices, folder]
    return subprocess.Popen(command, env=os.environ | environment)


def finish(*processes):
    try:
        assert [each.wait(timeout=240) for each in processes] == [0] * len(processes)
    finally:
        for each in processes:
            each.kill()


def free_addresses(count):
    with contextlib.ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [f"127.0.0.1:{server.getsockname()[1]}" for server in servers]


def test_two_devices_train_the_network_that_one_does(on_one_device, new_reviews, tmp_path):
    finish(start("two-cpus", tmp_path))
    saved = tfmodels.load(tmp_path / "model.keras").embed(new_reviews)
    np.testing.assert_allclose(saved, on_one_device, atol=1e-3)


def test_two_workers_do_too_and_only_the_chief_writes(on_one_device, tmp_path):
    cluster = {"worker": free_addresses(2)}
    configs = [{"cluster": cluster, "task": {"type": "worker", "index": i}} for i in range(2)]
    folders = [tmp_path / "chief", tmp_path / "other"]
    pairs = zip(folders, map(json.dumps, configs), strict=True)
    finish(*[start("cluster", folder, TF_CONFIG=config) for folder, config in pairs])
    for folder in folders:
        np.testing.assert_allclose(np.load(folder / "vectors.npy"), on_one_device, atol=1e-3)
    written = [sorted(path.name for path in folder.iterdir()) for folder in folders]
    assert written == [["logs", "model.keras", "vectors.npy"], ["vectors.npy"]]


def test_a_broken_tf_config_is_named(quick, reviews, monkeypatch):
    monkeypatch.setenv("TF_CONFIG", "{worker")
    with pytest.raises(tfmodels.InputError, match="TF_CONFIG"):
        quick("review", "sentiment").fit(reviews)


@pytest.mark.parametrize(
    ("cards", "policy"),
    [([], "float32"), ([(9, 0)], "mixed_bfloat16"), ([(8, 6), (7, 5)], "mixed_float16")],
)
def test_the_oldest_card_decides_the_precision(cards, policy, monkeypatch):
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda _: cards)
    monkeypatch.setattr(
        tf.config.experimental, "get_device_details", lambda card: {"compute_capability": card}
    )
    assert training_policy("auto") == policy


def test_a_gpu_gets_the_same_tokens_in_few_lengths(reviews, monkeypatch):
    prepared = prepare(reviews, tfmodels.infer_schema(reviews, "review", "sentiment"))
    plain = [inputs["tokens"].numpy() for inputs, *_ in prepared.dataset(reviews)]
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda _: ["GPU"])
    padded = for_devices(prepared.dataset(reviews), tf.distribute.get_strategy())
    for tokens, (inputs, *_) in zip(plain, padded, strict=True):
        expected = np.pad(tokens, [(0, 0), (0, -tokens.shape[1] % 32)])
        np.testing.assert_array_equal(inputs["tokens"], expected)
