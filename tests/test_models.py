"""The builders, used as plain Keras."""

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import tfmodels
from tfmodels.layers import BiLSTM, DomainHeads, GuidedAttention
from tfmodels.models import ZOO, TextSpec, coattention, mtl_rc
from tfmodels.training import compile_network, prepare

TEXT = TextSpec(vocabulary_size=20, width=8)


@pytest.fixture(scope="module")
def schema(reviews):
    return tfmodels.infer_schema(reviews, "review", "sentiment", domain="category")


@pytest.fixture(scope="module")
def bank(questions):
    return tfmodels.infer_schema(questions, "stem", hierarchy=["area", "topic"], image="picture")


def picture_batch(seed):
    pictures = np.random.default_rng(seed).random((2, 49, 512), "float32")
    return {"tokens": np.array([[1, 4, 5], [1, 6, 0]]), "picture": pictures}


def test_gathered_heads_equal_one_output_layer_for_each_domain(schema):
    gathered, literal = mtl_rc(schema, TEXT, shared_head=False), mtl_rc(schema.per_domain(), TEXT)
    assert sorted(literal.output) == sorted(literal.output_names) == sorted(schema.domains)
    trunks = ([x for x in model.layers if x.weights][:3] for model in (gathered, literal))
    for ours, theirs in zip(*trunks, strict=True):
        theirs.set_weights(ours.get_weights())
    kernel, bias = gathered.get_layer("sentiment").get_weights()
    tokens = np.array([[1, 5, 7, 9], [1, 3, 0, 0]])
    for index, name in enumerate(schema.domains):
        literal.get_layer(name).set_weights([kernel[index], bias[index]])
        ours = gathered({"tokens": tokens, "domain": np.full(2, index + 1)})["sentiment"]
        np.testing.assert_allclose(ours, literal({"tokens": tokens})[name], atol=1e-6)


def test_the_plain_keras_route_learns(schema, reviews):
    schema = schema.per_domain()
    prepared = prepare(reviews, schema)
    model = mtl_rc(schema, prepared.text, units=16, filters=16)
    compile_network(model, schema, keras.optimizers.Adam(0.01))
    history = model.fit(prepared.dataset(reviews), epochs=6, shuffle=False, verbose=0).history
    assert history["loss"][-1] < history["loss"][0] / 2
    assert history["books_accuracy"][-1] > 0.8


def test_the_paper_preset_is_the_papers_network(schema):
    preset = ZOO["mtl_rc"].preset("paper")
    model = mtl_rc(schema, TextSpec(20, preset.width), **preset.options)
    lstm, convolutions, heads = 4 * 100 * (50 + 100 + 1), 6 * 100 * 100 + 300, 4 * (300 * 2 + 2)
    assert model.count_params() == 20 * 50 + lstm + convolutions + heads
    assert not any(layer.bidirectional for layer in model.layers if isinstance(layer, BiLSTM))


@pytest.mark.parametrize("units", [2, 2000])
def test_a_row_trains_only_its_own_domains_head(units):
    heads = DomainHeads(units=units, domains=3)
    with tf.GradientTape() as tape:
        loss = heads(tf.ones([1, 4]), tf.constant([2]))[0, 0]
    gradient = tf.convert_to_tensor(tape.gradient(loss, heads.kernel.value))
    assert np.abs(gradient).sum(axis=(1, 2)).astype(bool).tolist() == [False, True, False]


def test_many_domains_with_many_labels_stay_small():
    heads = DomainHeads(units=1000, domains=200)
    assert heads(tf.ones([2, 300]), tf.constant([0, 200])).shape == (2, 1000)
    assert heads.count_params() < 2_000_000


def test_attention_follows_its_query():
    values = tf.random.stateless_normal([1, 9, 8], [0, 0])
    _, weights = GuidedAttention(8)(3 * tf.random.stateless_normal([1, 2, 8], [1, 1]), values)
    np.testing.assert_allclose(np.sum(weights, axis=-1), 1, atol=1e-6)
    assert np.abs(weights[0, 0] - weights[0, 1]).max() > 0.01


@pytest.mark.parametrize(
    ("option", "layer"),
    [
        ("coattention", "picture-attention"),
        ("fusion_gate", "fusion-gate"),
        ("filter_gate", "filter-gate"),
    ],
)
def test_each_part_of_the_fusion_can_be_removed(option, layer, bank):
    whole, ablated = coattention(bank, TEXT), coattention(bank, TEXT, **{option: False})
    assert layer in {x.name for x in whole.layers} - {x.name for x in ablated.layers}
    assert not np.allclose(ablated(picture_batch(0))["topic"], ablated(picture_batch(1))["topic"])


def test_a_row_without_a_picture_trains_only_the_text_route(bank):
    model, batch = coattention(bank, TEXT), picture_batch(0)
    batch["picture"][:] = 0
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(model(batch)["topic"])
    fusion = [w.value for w in model.get_layer("filter-gate").weights]
    *of_fusion, of_text = tape.gradient(loss, [*fusion, model.get_layer("topic").kernel.value])
    assert not any(np.any(each) for each in of_fusion)
    assert np.any(of_text)


def test_a_networks_parents_are_the_sum_of_their_children(bank):
    logits = coattention(bank, TEXT)(picture_batch(0))
    topics = pd.DataFrame(tf.nn.softmax(logits["topic"]).numpy().T)
    sums = topics.groupby(np.array(bank["topic"].parents)).sum().T
    np.testing.assert_allclose(tf.nn.softmax(logits["area"]), sums, atol=1e-6)


def test_a_task_may_have_the_name_that_keras_gives_a_layer(reviews):
    keras.backend.clear_session()  # so that names start again
    table = reviews.rename(columns={"sentiment": "dropout", "category": "not_equal"})
    model = mtl_rc(tfmodels.infer_schema(table, "review", ["dropout", "not_equal"]), TEXT)
    assert model({"tokens": np.array([[1, 4]])})["dropout"].shape == (1, 2)
