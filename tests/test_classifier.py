import random

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

import tfmodels
from tfmodels import InputError


def probabilities(classifier, table, task="sentiment"):
    return classifier.predict_proba(table)[task].to_numpy()


def test_it_learns_and_answers_in_the_tables_shape(review_model, new_reviews):
    table = new_reviews.set_axis([7] * len(new_reviews)).astype({"category": "category"})
    before = table.copy()
    predicted = review_model.predict(table)
    pd.testing.assert_frame_equal(table, before)
    assert list(predicted) == ["sentiment_predicted", "sentiment_confidence"]
    assert predicted.index.equals(table.index)
    assert (predicted["sentiment_predicted"] == table["sentiment"]).mean() > 0.65
    best = probabilities(review_model, table).max(axis=1)
    np.testing.assert_array_equal(predicted["sentiment_confidence"], best)


def test_empty_texts_and_empty_tables(review_model):
    table = pd.DataFrame({"review": ["", None, np.nan, "  "], "category": "books"})
    assert review_model.predict(table).notna().all().all()
    assert review_model.predict(table[:0]).shape == (0, 2)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.lists(st.text(st.characters()), min_size=1, max_size=4))
def test_any_text_is_predicted_whatever_shares_its_batch(review_model, texts):
    table = pd.DataFrame({"review": [*texts, "so long " * 200], "category": "books"}, dtype=object)
    together = probabilities(review_model, table)
    alone = [probabilities(review_model, table[row : row + 1])[0] for row in range(len(table))]
    np.testing.assert_allclose(together, alone, atol=1e-5, equal_nan=False)


def test_rows_come_back_in_order_from_many_batches(review_model, reviews):
    backwards = probabilities(review_model, reviews[::-1])
    np.testing.assert_allclose(probabilities(review_model, reviews), backwards[::-1], atol=1e-5)
    np.testing.assert_allclose(
        probabilities(review_model, reviews[:1])[0], backwards[-1], atol=1e-5
    )


def test_an_unseen_domain_gets_the_shared_head_and_is_named(review_model, caplog):
    table = pd.DataFrame(
        {"review": "Waste of money.", "category": ["garden", None, " BOOKS", "books"]}
    )
    found = probabilities(review_model, table)
    np.testing.assert_allclose(found[[0, 2]], found[[1, 3]], atol=1e-6)
    assert found[0, 0] > 0.5
    assert "'garden'" in caplog.text
    np.testing.assert_allclose(
        probabilities(review_model, table[["review"]])[0], found[0], atol=1e-6
    )


def test_validation_decides_when_to_stop(review_model):
    losses = review_model.history["val_calibrated_loss"]
    assert losses.idxmin() < len(losses) < 60


def test_a_seed_gives_one_model_and_the_callers_state_is_kept(quick, reviews):
    def train(seed):
        return probabilities(quick("review", "sentiment", seed=seed).fit(reviews), reviews)

    first = train(seed=1)
    keras.config.set_dtype_policy("mixed_bfloat16")
    try:
        states = random.getstate(), np.random.get_state()[1].tolist()
        second = train(seed=1)
        assert keras.config.dtype_policy().name == "mixed_bfloat16"
        assert (random.getstate(), np.random.get_state()[1].tolist()) == states
    finally:
        keras.config.set_dtype_policy("float32")
    np.testing.assert_array_equal(first, second)
    assert not np.array_equal(first, train(seed=2))


@pytest.mark.parametrize("precision", ["mixed_float16", "mixed_bfloat16"])
def test_mixed_precision_trains_and_leaves_a_float32_model(precision, quick, reviews):
    classifier = quick(
        "review", "sentiment", domain="category", preset="paper", precision=precision
    )
    classifier.epochs, classifier.learning_rate = 8, 0.02
    losses = classifier.fit(reviews).history["loss"]
    assert len(losses) == 8
    assert losses.iloc[-1] < 0.8 * losses.iloc[0]
    assert {x.compute_dtype for x in classifier.keras_model._flatten_layers()} == {"float32"}
    assert np.isfinite(probabilities(classifier, reviews)).all()


def test_several_tasks_keep_their_names_types_and_gaps(quick, reviews, tmp_path):
    table = reviews.assign(
        **{
            "星级": np.where(reviews["sentiment"] == "positive", 5.0, 1.0),
            "a/b": reviews["category"].map({"books": "007"}).fillna("NA"),
            "tags": [
                [s, c] for s, c in zip(reviews["sentiment"], reviews["category"], strict=True)
            ],
            "text": reviews["sentiment"] + "|" + reviews["category"],
            "title": None,
        }
    )
    table.loc[::3, "星级"] = np.nan
    table.loc[5, "a/b"] = "a class of one"
    table.loc[6, ["星级", "a/b", "tags", "text"]] = None
    classifier = quick(["review", "title"], ["星级", "a/b"], multi_label=["tags", "text"])
    classifier.fit(table, out=tmp_path / "m.keras", log_dir=tmp_path)
    classifier = tfmodels.load(tmp_path / "m.keras")

    predicted = classifier.predict(table[["review"]])
    assert predicted["星级_predicted"].dtype == "int64"
    assert {"007", "NA"} <= set(predicted["a/b_predicted"])
    assert isinstance(predicted["tags_predicted"][0], list)
    assert isinstance(predicted["text_predicted"][0], str)
    report = classifier.evaluate(table)
    assert report["星级"].overall["rows"] == table["星级"].count()
    assert report["星级"].overall["accuracy"] > 0.9
    assert report["tags"].overall["micro_f1"] > 0.8

    tags = classifier.predict_proba(table[:1])["tags"].iloc[0]
    sure = [p if tag in predicted["tags_predicted"][0] else 1 - p for tag, p in tags.items()]
    assert predicted["tags_confidence"][0] == pytest.approx(min(sure), abs=1e-5)


def test_label_sets_opposed_domains_and_a_domain_with_one_class(quick, reviews):
    flipped = reviews["sentiment"].map({"positive": "negative", "negative": "positive"})
    table = pd.concat(
        [
            reviews.assign(d="plain", y=reviews["sentiment"]),
            reviews.assign(d="again", y=reviews["sentiment"]),
            reviews.assign(d="topics", y=reviews["category"]),
            reviews.assign(d="happy", y=reviews["sentiment"]).query("y == 'positive'"),
            reviews.assign(d="opposed", y=flipped),
        ],
        ignore_index=True,
    )
    classifier = quick("review", "y", domain="d").fit(table)
    new = pd.DataFrame(
        {"review": "Terrible book. Waste of money.", "d": ["plain", "happy", "opposed", "topics"]}
    )
    *sentiments, topic = classifier.predict(new)["y_predicted"]
    assert sentiments == ["negative", "negative", "positive"]
    assert topic in set(reviews["category"])
    assert classifier.predict_proba(new)["y"].loc[3, ["negative", "positive"]].sum() == 0

    with pytest.raises(InputError, match=r"row 0, column 'd'.*Did you mean 'plain'"):
        classifier.predict(new.assign(d="plane"))
    with pytest.raises(tf.errors.InvalidArgumentError, match="needs a known domain"):
        classifier.keras_model({"text": tf.constant(["hi"]), "domain": tf.constant(["plane"])})


def test_a_table_too_small_to_validate_on_is_cautious(quick):
    table = pd.DataFrame({"text": ["good", "good", "bad"], "y": [True, True, False]})
    predicted = quick("text", "y", epochs=None).fit(table).predict(table)
    assert predicted["y_predicted"].tolist() == [True, True, False]
    assert predicted["y_confidence"].max() <= 0.75


def test_a_hierarchy_of_three_levels(quick, questions):
    table = questions.assign(kind=np.where(questions["picture"].isna(), "other", "drawn"))
    table.loc[table["topic"] == "motion", "kind"] = None  # a node without children
    table.loc[:5, ["topic", "kind"]] = None  # labelled only at the top
    levels = ["area", "topic", "kind"]
    classifier = quick(["stem", "explanation"], hierarchy=levels).fit(table)
    schema, found = classifier.schema, classifier.predict_proba(table)
    for level in levels[1:]:
        sums = found[level].T.groupby(np.array(schema[level].parents)).sum().T
        np.testing.assert_allclose(sums, found[schema[level].parent], atol=1e-6)
    assert list(found["kind"]).count("other") == 5

    predicted = classifier.predict(table)[[f"{level}_predicted" for level in levels]]
    paths = {tuple(None if pd.isna(x) else x for x in row) for row in predicted.to_numpy()}
    assert paths <= set(schema.paths(schema["kind"]))
    assert classifier.evaluate(table)["topic"].overall["accuracy"] > 0.9


def test_word_vectors_reach_the_embedding(quick, reviews, tmp_path):
    (tmp_path / "v.vec").write_text("3 2\nGreat 9 9 \ngreat 1 2 \nsuperb 3 4 \n")
    classifier = quick("review", "sentiment", vectors=tmp_path / "v.vec", preset="paper")
    classifier.learning_rate = 1e-9
    layers = {type(x).__name__: x for x in classifier.fit(reviews).keras_model._flatten_layers()}
    ids = layers["WordIds"](tf.constant([["great", "superb"]]))[0, 1:]
    np.testing.assert_allclose(layers["Embedding"](ids), [[1, 2], [3, 4]], atol=1e-5)


def test_a_loss_that_is_not_finite_stops_the_run(quick, reviews, tmp_path):
    with pytest.raises(InputError, match="The loss became"):
        quick("review", "sentiment", learning_rate=1e38).fit(reviews, out=tmp_path / "m.keras")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "mtl-rc"}, "Did you mean 'mtl_rc'"),
        ({"preset": "papers"}, "Did you mean 'paper'"),
        ({"options": {"window": 2}}, "Did you mean 'windows'"),
        ({"options": {"dropout": 2}}, "dropout=2 does not fit"),
        ({"epochs": 0}, "epochs must be"),
        ({"fine_tune": True}, "--encoder"),
        ({"vectors": "absent.txt"}, "Cannot read the word vectors"),
    ],
)
def test_bad_settings(settings, message, reviews):
    with pytest.raises(InputError, match=message):
        tfmodels.Classifier("review", "sentiment", **settings).fit(reviews)


def test_a_word_processors_quotes_and_spaces_change_nothing(review_model):
    texts = ['It\'s not "good" at all', "It’s\u00a0not “good”\u3000at all"]
    plain, typeset = probabilities(review_model, pd.DataFrame({"review": texts}))
    np.testing.assert_allclose(plain, typeset, atol=1e-6)
