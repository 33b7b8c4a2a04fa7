import gc

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import tfmodels
from tfmodels.training.blending import choose_exit


@pytest.fixture(scope="module")
def saved(quick, reviews, tmp_path_factory):
    path = tmp_path_factory.mktemp("exit") / "m.keras"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tfmodels.training.ensemble._ROWS_FOR_AN_EXIT", 100)
        patch.setattr("tfmodels.training.ensemble.choose_exit", lambda quick, full: 0.85)
        quick("review", "sentiment", domain="category").fit(reviews, out=path)
    return path


def test_sure_rows_never_meet_the_network(saved, new_reviews):
    classifier = tfmodels.load(saved)
    before = classifier.predict_proba(new_reviews)["sentiment"].to_numpy()
    network = classifier._trained.parts.network
    network.set_weights([np.full_like(weight, np.nan) for weight in network.get_weights()])
    after = classifier.predict_proba(new_reviews)["sentiment"].to_numpy()
    left = ~np.isnan(after[:, 0])
    assert 0 < left.sum() < len(left)
    np.testing.assert_array_equal(after[left], before[left])
    assert (after[left].max(axis=1) >= 0.85).all()


def test_batches_extensions_and_export_leave_the_numbers_alone(
    saved, reviews, new_reviews, tmp_path
):
    classifier = tfmodels.load(saved)
    before = classifier.predict_proba(new_reviews)["sentiment"]
    alone = pd.concat(
        classifier.predict_proba(new_reviews[at : at + 1])["sentiment"] for at in range(9)
    )
    np.testing.assert_allclose(alone, before[:9], atol=1e-5)

    classifier.extend(reviews.assign(category="garden"))
    assert classifier.predict_proba(new_reviews)["sentiment"].equals(before)
    classifier.extend(
        reviews.assign(about=reviews["category"]), label="about", out=tmp_path / "m.keras"
    )
    classifier = tfmodels.load(tmp_path / "m.keras")
    np.testing.assert_allclose(
        classifier.predict_proba(new_reviews)["sentiment"], before, atol=1e-6
    )
    assert classifier.embed(new_reviews).any(axis=1).all()

    serve = tf.saved_model.load(classifier.export(tmp_path / "served")).signatures[
        "serving_default"
    ]
    gc.collect()  # the signature alone must be enough
    inputs = {"text": new_reviews["review"], "domain": new_reviews["category"]}
    served = serve(**{name: tf.constant(cells) for name, cells in inputs.items()})
    np.testing.assert_allclose(served["sentiment_confidence"], before.max(axis=1), atol=1e-5)


def test_the_exit_stops_above_the_rows_that_it_would_get_wrong():
    sureness = np.linspace(0.5, 1, 1001)
    quick = np.stack([sureness, 1 - sureness], axis=1)
    assert choose_exit(quick, quick) == pytest.approx(0.8)
    piled = np.concatenate([quick, np.tile(quick[-1], (200, 1))])
    assert 0.949 < choose_exit(piled, np.where(piled[:, :1] < 0.95, piled[:, ::-1], piled)) < 0.951
    assert choose_exit(quick, quick[:, ::-1]) is None
