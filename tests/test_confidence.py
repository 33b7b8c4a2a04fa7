"""Calibration, thresholds, runners-up and intervals."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tfmodels
from tfmodels import InputError
from tfmodels.evaluation import confidence
from tfmodels.evaluation.predictions import prediction_frame
from tfmodels.training.blending import Truth, fit_weights


@pytest.fixture(scope="module")
def schema():
    table = pd.DataFrame(
        {"text": "x", "top": list("aabb" * 2), "leaf": [1, 2, 3, 4] * 2, "tags": ["p|q", "r"] * 4}
    )
    return tfmodels.infer_schema(table, "text", hierarchy=["top", "leaf"], multi_label="tags")


def predict(schema, **options):
    leaves = np.array([[0.9, 0.05, 0.03, 0.02], [0.5, 0.4, 0.1, 0], [0.3, 0.25, 0.45, 0]])
    probabilities = {
        "top": leaves.reshape(3, 2, 2).sum(axis=2),
        "leaf": leaves,
        "tags": np.array([[0.9, 0.95, 0.1], [0.6, 0.1, 0.2], [0.02, 0.01, 0.1]]),
    }
    frame = prediction_frame(schema, probabilities, {"tags": 0.5}, **options)
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def test_a_hierarchy_falls_back_to_the_deepest_level_that_is_sure(schema):
    found = predict(schema, min_confidence=0.8)
    assert found["top_predicted"] == ["a", "a", None]
    assert found["leaf_predicted"] == [1, None, None]
    assert found["leaf_confidence"] == [0.9, 0.5, 0.3]
    assert found["tags_predicted"] == ["p|q", None, ""]


def test_runners_up_are_the_likeliest_of_the_rest(schema):
    found = predict(schema, top_k=9)
    assert found["leaf_predicted"] == [1, 1, 1]
    assert (found["leaf_predicted_2"], found["leaf_confidence_2"]) == ([2, 2, 3], [0.05, 0.4, 0.45])
    assert found["leaf_predicted_4"] == [4, None, None]
    assert found["tags_predicted_2"] == ["r", "r", "r"]
    assert not {"leaf_predicted_1", "leaf_predicted_5"} & found.keys()
    assert predict(schema, top_k=2, min_confidence=0.8)["leaf_predicted_1"] == [1, 1, 1]


def test_the_coverage_table_is_what_min_confidence_gives(review_model, new_reviews):
    line = review_model.evaluate(new_reviews)["sentiment"].coverage.loc[0.8]
    kept = review_model.predict(new_reviews, min_confidence=0.8)["sentiment_predicted"].dropna()
    assert 0 < line["covered"] == len(kept) / len(new_reviews) < 1
    assert line["accuracy"] == (kept == new_reviews["sentiment"][kept.index]).mean()


@pytest.mark.parametrize("option", [{"min_confidence": 80}, {"top_k": 0}])
def test_bad_options(option, review_model, new_reviews):
    with pytest.raises(InputError, match=next(iter(option))):
        review_model.predict(new_reviews, **option)


def test_calibration_error_by_hand():
    bins = confidence.reliability(np.array([0.9, 0.9, 0.55, 1.0]), np.array([1, 0, 1, 1]))
    assert confidence.calibration_error(bins) == pytest.approx((2 * 0.4 + 0.45) / 4)


def test_the_blend_finds_the_temperature_but_doubts_a_few_rows():
    generator = np.random.default_rng(0)
    logits = generator.normal(size=(5000, 3))
    right = np.eye(3, dtype=bool)[(logits + generator.gumbel(size=logits.shape)).argmax(axis=1)]
    truth = Truth(right, np.ones_like(right), multi_label=False)
    assert fit_weights(4 * logits[None], truth, np.ones(1))[0] == pytest.approx([0.25], rel=0.1)

    flawless = 10.0 * right[None, :4]
    [weight] = fit_weights(flawless, truth[np.arange(4)], np.ones(1))[0]
    assert np.exp(10 * weight) / (np.exp(10 * weight) + 2) < 0.95


@pytest.mark.parametrize(("right", "rows"), [(0, 5), (37, 40), (10, 10)])
def test_an_accuracys_interval_is_wilsons(right, rows):
    expected = stats.binomtest(right, rows).proportion_ci(method="wilson")
    found = confidence.accuracy_interval(np.array([right / rows]), np.array([rows]))
    assert found == pytest.approx(tuple(expected), abs=1e-6)


def test_macro_intervals_cover_the_truth_about_as_often_as_they_say():
    generator, covered = np.random.default_rng(0), 0
    for _ in range(60):
        truth = generator.integers(3, size=300)
        chosen = (truth + (generator.random(300) < 0.2)) % 3
        low, high = confidence.resampled_intervals(truth, chosen, 3)["macro_f1"]
        covered += low <= 0.8 <= high
        assert high - low < 0.12
    assert covered >= 53
