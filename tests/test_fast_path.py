"""Each fast kernel against the plain computation, in values and in gradients."""

import gc

import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy import sparse

from tfmodels.data.pipeline import _like_lengths, make_dataset
from tfmodels.layers import BiLSTM, ConvMaxPool, DomainHeads, NgramLinear, lstm, pooling
from tfmodels.layers.ngrams import KEY_RANGE
from tfmodels.training import LazyAdam, linear


def outputs_and_gradients(layer, lengths, training, traced):
    mask = tf.sequence_mask(lengths)
    inputs = tf.random.stateless_normal([len(lengths), max(lengths), 5], seed=[0, 0])
    inputs = tf.gather(inputs, np.arange(len(lengths)) % 7)  # as words do, some vectors repeat
    layer(inputs, mask=mask)

    def run(inputs, mask):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            outputs = layer(inputs, mask=mask, training=training)
            if outputs.shape.rank == 3:
                outputs *= tf.cast(mask, tf.float32)[:, :, None]
            loss = tf.reduce_sum(outputs * tf.random.stateless_normal(tf.shape(outputs), [1, 1]))
        gradients = tape.gradient(loss, [inputs, *(each.value for each in layer.weights)])
        return [outputs, *map(tf.convert_to_tensor, gradients)]

    signature = [tf.TensorSpec([None, None, 5]), tf.TensorSpec([None, None], tf.bool)]
    return (tf.function(run, signature) if traced else run)(inputs, mask)


@pytest.mark.filterwarnings("ignore:Layer .* was passed an input with a mask")
@pytest.mark.parametrize(
    ("lengths", "training"),
    [([7, 1, 4], True), ([1], True), ([7, 1, 4], False), ([5, 2, 1] * 11, False)],
)
@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize(
    ("module", "make"),
    [
        (lstm, lambda: BiLSTM(6)),
        (lstm, lambda: BiLSTM(6, bidirectional=False)),
        (pooling, lambda: ConvMaxPool((1, 2, 2, 3, 4), 6)),
    ],
    ids=["bilstm", "lstm", "pooling"],
)
def test_kernel_equals_stock_layers(module, make, lengths, training, traced, monkeypatch):
    layer = make()
    monkeypatch.setattr(module, "uses_cpu_kernels", lambda _: True)
    fast = outputs_and_gradients(layer, lengths, training, traced)
    monkeypatch.setattr(module, "uses_cpu_kernels", lambda _: False)
    plain = outputs_and_gradients(layer, lengths, training, traced=False)
    for ours, theirs in zip(fast, plain, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-5)
    assert np.abs(plain[1]).max() > 0


def two_ngrams():
    layer = NgramLinear(2, groups=[-1, 0], features=3, entries=3)
    stored = [[-(2**62), 5, 9], [0, 3, 4], [0, 0, 2, 3], [0, 1, 1], [1, 2, -1], [[0.5, 0]]]
    layer.set_weights(list(map(np.array, stored)))
    ngrams = np.array([0, 0, 0, 1, 2, 3]) * KEY_RANGE + [5, 7, 9, 9, 7, 5]
    return layer, layer(ngrams, np.array([1, 1, 1, 0], "int32"))


@pytest.mark.parametrize("dense_from", [0, 1, 8])
def test_ngram_weights_score_alike_in_each_layout(dense_from, monkeypatch):
    monkeypatch.setattr("tfmodels.layers.linear._DENSE_FROM", dense_from)
    np.testing.assert_allclose(two_ngrams()[1], [[1.1, 0.4], [0.5, -1], [0.5, 0], [0, 0]], 1e-6)


def test_an_ngram_table_is_freed_with_its_layer():
    handle = two_ngrams()[0].positions.resource_handle
    gc.collect()
    with pytest.raises(tf.errors.NotFoundError):
        tf.raw_ops.LookupTableSizeV2(table_handle=handle)


def test_the_gpu_route_meets_the_conditions_of_cudnn():
    from keras.src.backend.tensorflow.rnn import _do_lstm_arguments_support_cudnn

    stock = BiLSTM(4).stock
    for each in (stock.forward_layer, stock.backward_layer):
        arguments = (each.activation, each.recurrent_activation, each.unroll, each.use_bias)
        assert _do_lstm_arguments_support_cudnn(*arguments)
        assert each.recurrent_dropout == 0


@pytest.mark.parametrize("sparse", [True, False])
def test_lazy_adam_equals_adam_on_the_summed_gradient(sparse):
    ours, theirs = (keras.Variable(np.ones((4, 3), "float32")) for _ in range(2))
    lazy, stock = LazyAdam(0.1), keras.optimizers.Adam(0.1)
    for step in range(3):
        values = tf.random.stateless_normal([4, 3], [step, 0])
        gradient = tf.IndexedSlices(values, tf.constant([2, 0, 2, 2]), tf.constant([4, 3]))
        dense = tf.convert_to_tensor(gradient)
        lazy.apply([gradient if sparse else dense], [ours])
        stock.apply([dense], [theirs])
    np.testing.assert_allclose(ours.numpy(), theirs.numpy(), atol=1e-5)


def test_lazy_adam_leaves_untouched_rows_alone():
    table, optimizer = keras.Variable(np.zeros((2, 1), "float32")), LazyAdam(0.1)
    for row in (0, 1):
        optimizer.apply([tf.IndexedSlices(tf.ones([1, 1]), tf.constant([row]))], [table])
    assert table.numpy()[0, 0] == pytest.approx(-0.1, rel=1e-3)


def test_buckets_hold_every_row_once_and_little_padding():
    generator = np.random.default_rng(0)
    lengths = generator.lognormal(4, 0.8, 2000).astype(int) + 1
    batches = _like_lengths(lengths, 16, generator)
    assert sorted(np.concatenate(batches)) == list(range(2000))
    assert sum(lengths[rows].max() * len(rows) for rows in batches) < 1.3 * lengths.sum()


def test_dataset_keeps_rows_together_and_shuffles_each_pass():
    rows = np.arange(40)
    tokens = [np.full(1 + row % 7, row, "int32") for row in rows]
    weights = {"y": (rows > 0).astype("float32")}
    dataset = make_dataset({"tokens": tokens}, {"y": rows}, weights, batch_size=8)
    passes = []
    for _ in range(2):
        batches = list(dataset.as_numpy_iterator())
        assert all((x["tokens"][:, 0] == y["y"]).all() for x, y, _ in batches)
        passes.append(np.concatenate([y["y"] for _, y, _ in batches]).tolist())
    assert passes[0] != passes[1]
    assert sorted(passes[0]) == sorted(passes[1]) == list(range(1, 40))


def test_large_heads_give_each_row_its_own():
    heads = DomainHeads(units=700, domains=3, shared=False)
    features, domain = tf.random.stateless_normal([4, 8], [0, 0]), np.array([3, 1, 1, 2])
    logits = heads(features, domain)
    expected = np.einsum("bw,bwu->bu", features, heads.kernel.numpy()[domain - 1])
    np.testing.assert_allclose(logits, expected, atol=1e-5)


def test_machines_are_the_same_from_several_processes(monkeypatch):
    features = sparse.random_array((60, 30), density=0.3, format="csr", rng=0)
    labels = sparse.csr_array(np.eye(5)[np.arange(60) % 5])
    problem, found = linear.Problem(np.arange(60), labels, np.ones(60), False), []
    for processes in (1, 2):
        monkeypatch.setattr(linear, "_processes", lambda *_, count=processes: count)
        found.append([np.r_[each] for each in linear._machines(features, problem)])
    np.testing.assert_array_equal(*found)
    assert [each[0] for each in found[0]] == list(range(5))
