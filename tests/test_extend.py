import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import tfmodels
from tfmodels import InputError


@pytest.fixture
def classifier(review_file):
    return tfmodels.load(review_file)


def assert_unchanged(before, classifier, table):
    after = classifier.predict_proba(table)
    for name, earlier in before.items():
        pd.testing.assert_frame_equal(
            after[name].iloc[:, : earlier.shape[1]], earlier, check_exact=True
        )
        assert not after[name].iloc[:, earlier.shape[1] :].any(axis=None)


def test_extensions_in_turn_change_nothing_old(
    classifier, reviews, new_reviews, questions, tmp_path
):
    old = pd.concat([new_reviews, new_reviews.assign(category="never seen")])
    before = classifier.predict_proba(old)
    flipped = reviews["sentiment"].map({"positive": "NEGATIVE", "negative": "POSITIVE"})
    classifier.extend(pd.concat([reviews, reviews.assign(category="irony", sentiment=flipped)]))
    assert_unchanged(before, classifier, old)
    ironic = classifier.evaluate(new_reviews.assign(category="irony"))["sentiment"]
    assert ironic.overall["accuracy"] < 0.4

    classifier.extend(reviews.assign(about=reviews["category"], category=None), label="about")
    assert_unchanged(before, classifier, old)
    old = pd.concat([old, new_reviews.assign(category="irony")])
    before = classifier.predict_proba(old)

    exam = pd.DataFrame({"review": questions["stem"], "sentiment": questions["area"]})
    classifier.extend(exam.assign(category="exam"), out=tmp_path / "m.keras")
    loaded = tfmodels.load(tmp_path / "m.keras")
    assert_unchanged(before, loaded, old)
    assert loaded.label == ["sentiment", "about"]
    assert loaded.evaluate(exam.assign(category="exam"))["sentiment"].overall["accuracy"] > 0.9
    found = loaded.keras_model({"text": tf.constant(["Awful."]), "domain": tf.constant(["exam"])})
    assert not np.any(found["sentiment"][0, :2])
    assert np.sum(found["about"]) == pytest.approx(1)
    assert (
        loaded.evaluate(reviews.assign(about=reviews["category"]))["about"].overall["accuracy"]
        > 0.8
    )


def test_a_few_rows_of_one_class_keep_what_the_model_knows(classifier, reviews, new_reviews):
    classifier.extend(reviews.query("sentiment == 'positive'")[:5].assign(category="garden"))
    report = classifier.evaluate(new_reviews.assign(category="garden"))
    assert report["sentiment"].overall["accuracy"] > 0.65


def test_hierarchies_multi_label_columns_and_unrelated_sets(quick, questions, reviews):
    bank = questions.assign(d="maths", tags=questions["area"] + "|" + questions["topic"])
    other = pd.DataFrame({"stem": reviews["review"], "area": reviews["sentiment"], "d": "shop"})
    old = pd.concat([bank, other], ignore_index=True)
    classifier = quick("stem", hierarchy=["area", "topic"], multi_label="tags", domain="d").fit(old)
    before = classifier.predict_proba(old)

    new = bank.assign(d="school").replace({"topic": {"circles": "round"}})
    new.loc[:3, "topic"] = None
    new["kinds"] = [[area, 1] for area in new["area"]]
    classifier.extend(new.assign(tags=new["area"] + "|school"), multi_label="kinds")
    assert_unchanged(before, classifier, old)
    assert classifier.schema.paths(classifier.schema["topic"])[-1] == ("geometry", "round")
    found, predicted = classifier.predict_proba(new), classifier.predict(new)
    np.testing.assert_allclose(found["topic"].sum(axis=1), 1, atol=1e-5)
    assert not found["area"][["positive", "negative"]].any(axis=None)
    assert "round" in set(predicted["topic_predicted"])
    assert predicted["tags_predicted"].str.contains("school").all()
    assert all(1 in kinds for kinds in predicted["kinds_predicted"])
    with pytest.raises(InputError, match="is unknown"):
        classifier.predict(new.assign(d="other"))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({}, "no labelled row of a new domain"),
        ({"label": "Sentiment"}, "already has a column"),
        ({"label": "stars"}, "no column 'stars'"),
    ],
)
def test_nothing_new_is_refused(columns, message, review_model, reviews):
    with pytest.raises(InputError, match=message):
        review_model.extend(reviews, **columns)
