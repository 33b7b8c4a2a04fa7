"""Text, pictures, an encoder and a hierarchy through the one Classifier."""

import shutil
import zipfile

import keras
import numpy as np
import pytest
import tensorflow as tf

import tfmodels
from tfmodels.layers import OnRows
from tfmodels.pretrained.bert import load_bert
from tfmodels.training.cache import FeatureCache

COLUMNS = {"text": ["stem", "answer", "explanation"], "hierarchy": ["area", "topic"]}


@pytest.fixture(scope="module")
def cache_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("features")


@pytest.fixture(scope="module")
def bank(datasets, tiny_bert, cache_dir):
    classifier = tfmodels.Classifier(**COLUMNS, image="picture", encoder=tiny_bert, epochs=2)
    return classifier.fit(datasets / "questions" / "train.csv", cache_dir=cache_dir)


@pytest.mark.hub
def test_the_picture_decides_where_the_text_cannot(bank, questions, datasets):
    table = questions.query("stem == 'Find x in the figure.'")[["stem", "picture", "topic"]]
    predicted = bank.predict(table, image_root=datasets / "questions")
    assert table["topic"].nunique() == 3
    assert predicted["topic_predicted"].tolist() == table["topic"].tolist()


@pytest.mark.hub
def test_the_saved_file_is_the_whole_model(bank, questions, datasets, tmp_path):
    bank.save(tmp_path / "bank.keras")
    table, root = questions[:12].fillna(""), datasets / "questions"
    inputs = {
        "text": tf.constant(table[COLUMNS["text"]].agg(" ".join, axis=1)),
        "image": tf.constant([tfmodels.read_picture(cell, root) for cell in table["picture"]]),
    }
    found = keras.models.load_model(tmp_path / "bank.keras").predict(
        inputs, batch_size=5, verbose=0
    )
    for name, expected in bank.predict_proba(table, image_root=root).items():
        np.testing.assert_allclose(found[name], expected, atol=1e-5)
    with zipfile.ZipFile(tmp_path / "bank.keras") as archive:
        assert str(tmp_path.parent).encode() not in archive.read("config.json")


@pytest.mark.hub
def test_a_picture_model_explains_audits_extends_and_exports(bank, questions, datasets, tmp_path):
    bank.save(tmp_path / "bank.keras")
    classifier = tfmodels.load(tmp_path / "bank.keras")
    classifier.image_root = datasets / "questions"
    table = questions.groupby(questions["picture"].isna()).head(4).sort_values("picture")
    explanation = classifier.explain(table[3:5])
    np.testing.assert_allclose(explanation.regions.sum(axis=(1, 2)), [1, 0], atol=1e-5)
    assert explanation._repr_html_().count("<img") == 1
    assert set(explanation.words["column"]) == {"area", "topic"}
    assert set(classifier.audit(questions[:24])["column"]) <= {"area", "topic"}

    before = classifier.predict(table)
    classifier.extend(table.assign(drawn=table["picture"].notna()), label="drawn")
    after = classifier.predict(table)
    assert after[before.columns].equals(before)
    assert after["drawn_predicted"].equals(table["picture"].notna())

    exported = tf.saved_model.load(classifier.export(tmp_path / "served"))
    pictures = [tfmodels.read_picture(cell, classifier.image_root) for cell in table["picture"]]
    served = exported.signatures["serving_default"](
        text=tf.constant(table[COLUMNS["text"]].agg(" ".join, axis=1)), image=tf.constant(pictures)
    )
    np.testing.assert_allclose(served["topic_confidence"], after["topic_confidence"], atol=1e-5)


@pytest.mark.hub
def test_frozen_networks_ran_once_for_each_distinct_input(bank, questions, cache_dir):
    texts = len(questions) + questions["stem"].nunique()  # whole, and the stem alone
    assert len(list(cache_dir.glob("regions-*/*.npy"))) == questions["picture"].count()
    assert texts - 2 <= len(list(cache_dir.glob("bert-*/*.npy"))) <= texts


@pytest.mark.hub
@pytest.mark.parametrize(
    "settings",
    [{"preset": "paper"}, {"model": "mtl_rc"}, {"precision": "mixed_float16"}],
    ids=lambda settings: str(*settings.values()),
)
def test_pictures_on_random_embeddings(settings, questions, datasets, cache_dir, monkeypatch):
    from tfmodels.training import encoding, precision

    monkeypatch.setattr(encoding, "frozen_policy", lambda _: precision.frozen_policy("auto"))
    classifier = tfmodels.Classifier(
        **COLUMNS, image="picture", image_root=datasets / "questions", epochs=1, **settings
    )
    table = questions.dropna()[:2]
    found = classifier.fit(questions, cache_dir=cache_dir).predict_proba(table)["topic"]
    without = classifier.predict_proba(table.assign(picture=None))["topic"]
    np.testing.assert_allclose([found.sum(axis=1), without.sum(axis=1)], 1, atol=1e-5)
    assert not np.allclose(found, without)


def test_rows_that_are_not_chosen_never_reach_the_model():
    class Positive(keras.Layer):
        def call(self, x):
            return tf.debugging.check_numerics(tf.math.log(x), "a row that was not chosen")

    inputs = keras.Input((1,))
    layer = OnRows(keras.Model(inputs, Positive()(inputs)))
    values = tf.constant([[-1.0], [np.e], [-1.0]])
    np.testing.assert_allclose(layer(values, values[:, 0] > 0), [[0], [1], [0]], atol=1e-6)
    np.testing.assert_array_equal(layer(values, values[:, 0] > 9), np.zeros((3, 1)))


def test_the_cache_is_reused_but_never_for_other_weights(tiny_bert, tmp_path):
    _, bert = load_bert(str(tiny_bert))
    tokens = [np.array(ids, "int32") for ids in ([2, 5, 3], [2, 6, 7, 8, 3], [2, 5, 3])]
    first = FeatureCache(tmp_path, bert, "float32").of_tokens(tokens)
    assert isinstance(first[0], np.memmap)
    np.testing.assert_allclose(first[2], bert(tokens[0][None])[0], atol=1e-2)

    again = FeatureCache(tmp_path, bert, "float32")
    again._run = None  # any use of the network would now fail
    np.testing.assert_array_equal(again.of_tokens(tokens)[1], first[1])
    bert.set_weights([2 * weight for weight in bert.get_weights()])
    assert not np.allclose(FeatureCache(tmp_path, bert, "float32").of_tokens(tokens)[1], first[1])


@pytest.mark.parametrize("fine_tune", [False, True])
def test_an_encoder_under_mtl_rc(fine_tune, quick, reviews, tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "encoder")
    classifier = quick(
        "review", "sentiment", domain="category", encoder=folder, fine_tune=fine_tune
    )
    classifier.fit(reviews, out=tmp_path / "m.keras")
    shutil.rmtree(folder)
    loaded = tfmodels.load(tmp_path / "m.keras")
    assert loaded.predict(reviews).equals(classifier.predict(reviews))

    [bert] = [x for x in loaded.keras_model._flatten_layers() if x.name == "bert"]
    pairs = zip(bert.get_weights(), load_bert(str(tiny_bert))[1].get_weights(), strict=True)
    moved = max(np.abs(now - before).max() for now, before in pairs)
    # Adam moves a weight by about its rate a step, and there are 11 steps.
    assert 1e-5 < moved < 4e-4 if fine_tune else moved == 0


def test_an_encoder_can_predict_in_reduced_precision(quick, reviews, tiny_bert, tmp_path):
    path = tmp_path / "model.keras"
    trained = quick("review", "sentiment", encoder=tiny_bert).fit(reviews[::4], out=path)
    loaded = tfmodels.load(path, precision="mixed_bfloat16")
    exact, reduced = (each.predict_proba(reviews[:8])["sentiment"] for each in (trained, loaded))
    assert 0 < np.abs(exact - reduced).max(axis=None) < 1e-2
    assert {layer.compute_dtype for layer in loaded.keras_model._flatten_layers()} == {"float32"}
    with pytest.raises(tfmodels.InputError, match="mixed_bfloat16"):
        tfmodels.load(path, precision="mixed_bfloat")
