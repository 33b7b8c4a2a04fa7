"""One suite over the whole table of models, and what tells them apart."""

import numpy as np
import pytest
import tensorflow as tf

import tfmodels
from tfmodels import InputError, cli
from tfmodels.layers import AttentiveLSTM, BiLSTM, LastState, SharedPrivate
from tfmodels.models import ZOO, TextSpec

SMALL = {"units": 4, "filters": 4, "buckets": 50}
SHARE_NOTHING = {"lstm", "bilstm", "textcnn", "fasttext", "stl_rc"}
HAVE_BRANCHES = {"mtl_cnn", "asp_mtl", "ic_mtl"}


def small(name):
    return {key: value for key, value in SMALL.items() if key in ZOO[name].builder.__kwdefaults__}


@pytest.fixture(scope="module")
def table(reviews):
    return reviews.query("category in ['books', 'kitchen']")


@pytest.mark.parametrize("name", ZOO)
def test_it_trains_saves_reloads_and_ignores_padding(name, table, tiny_bert, tmp_path):
    classifier = tfmodels.Classifier(
        "review",
        "sentiment",
        domain="category",
        model=name,
        preset="paper",
        options=small(name) | ({} if name == "fasttext" else {"dropout": 0.0}),
        encoder=tiny_bert if name == "bert" else None,
        epochs=4,
        learning_rate=0.02,
    )
    losses = classifier.fit(table, out=tmp_path / "m.keras").history["loss"]
    assert losses.iloc[-1] < losses.iloc[0]
    loaded = tfmodels.load(tmp_path / "m.keras")
    expected = classifier.predict_proba(table)["sentiment"]
    for rows in (table, table[:1], table[-1:]):
        found = loaded.predict_proba(rows)["sentiment"]
        np.testing.assert_allclose(found, expected.loc[rows.index], atol=1e-5)
    assert loaded.evaluate(table)["sentiment"].overall["rows"] == len(table)
    if ZOO[name].needs_domain:
        with pytest.raises(InputError, match="is unknown"):
            loaded.predict(table.assign(category="garden"))


@pytest.mark.parametrize("name", sorted(ZOO.keys() - {"bert"}))
def test_which_weights_a_domains_rows_can_change(name, table):
    schema = tfmodels.infer_schema(table, "review", "sentiment", domain="category")
    model = ZOO[name].builder(schema, TextSpec(20, 4), **small(name))
    head = [id(weight) for weight in model.get_layer("sentiment").weights]
    model.set_weights([weight + 0.05 for weight in model.get_weights()])  # no unit is dead

    def changed(domain):
        with tf.GradientTape() as tape:
            logits = model({"tokens": np.array([[1, 4, 5]]), "domain": np.array([domain])})
            loss = logits["sentiment"][0, 0]
        weights = [weight.value for weight in model.trainable_weights if id(weight) not in head]
        gradients = tape.gradient(loss, weights, unconnected_gradients="zero")
        return np.concatenate([np.ravel(tf.convert_to_tensor(x)) != 0 for x in gradients])

    first, second = changed(1), changed(2)
    assert (first & second).any() == (name not in SHARE_NOTHING)
    assert (first & ~second).any() == (name in SHARE_NOTHING | HAVE_BRANCHES)


def test_the_default_preset_with_branches_in_mixed_precision(table):
    classifier = tfmodels.Classifier("review", "sentiment", domain="category", model="asp_mtl")
    classifier.options, classifier.epochs, classifier.precision = (
        small("asp_mtl"),
        1,
        "mixed_float16",
    )
    assert classifier.fit(table).evaluate(table)["sentiment"].overall["accuracy"] > 0.9


def test_the_discriminators_gradient_reaches_the_shared_features_reversed():
    layer, domain = SharedPrivate(2, adversarial=0.5, orthogonality=0), tf.constant([1, 2])
    shared = tf.Variable(tf.random.stateless_normal([2, 3], [0, 0]))
    with tf.GradientTape(persistent=True) as tape:
        layer(shared * 1, tf.ones([2, 3]), domain, training=True)
        [loss] = layer.losses
        logits = layer.discriminator(shared * 1)
        plain = 0.5 * tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(domain, logits))
    for weight, sign in [(shared, -1), (layer.discriminator.kernel.value, 1)]:
        expected = sign * tape.gradient(plain, weight)
        np.testing.assert_allclose(tape.gradient(loss, weight), expected, atol=1e-6)


@pytest.mark.parametrize(("weight", "expected"), [(0.5, [0.25]), (0, [])])
def test_the_orthogonality_loss(weight, expected):
    layer = SharedPrivate(2, adversarial=0, orthogonality=weight)
    layer(tf.eye(2), 3 * tf.eye(2), tf.constant([1, 2]), training=True)
    assert list(map(float, layer.losses)) == pytest.approx(expected)


def test_the_attentive_lstm_weighs_states_by_its_query():
    inputs, states = (tf.random.stateless_normal([1, 5, 4], [seed, 0]) for seed in (0, 1))
    layer, present = AttentiveLSTM(4, 3), tf.ones([1, 5], bool)
    guided = layer(inputs, states, present)
    layer.from_query.kernel.assign(0 * layer.from_query.kernel)
    assert not np.allclose(guided, layer(inputs, states, present), atol=1e-5)


def test_the_last_state_is_where_each_direction_ends():
    lstm, present = BiLSTM(3), tf.constant([[True, True, False]])
    states = lstm(tf.random.stateless_normal([1, 3, 2], [0, 0]), mask=present)
    expected = np.append(states[0, 1, :3], states[0, 0, 3:])
    np.testing.assert_array_equal(LastState(True)(states, present)[0], expected)


def test_textcnn_follows_the_paper_that_fits_the_table():
    rates = [ZOO["textcnn"].preset("paper", domains).learning_rate for domains in (False, True)]
    assert rates == [1e-3, 5e-4]


def test_the_command_lists_them(capsys):
    assert cli.main(["models"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(ZOO)
