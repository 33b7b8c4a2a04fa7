import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

from tfmodels import infer_schema
from tfmodels.evaluation import metrics
from tfmodels.evaluation.predictions import choose


def test_scores_equal_scikit_learns():
    generator = np.random.default_rng(0)
    truth, chosen = generator.integers(0, 5, 60), generator.integers(1, 7, 60)
    ours = metrics.summary(truth, chosen, classes=9)
    theirs = reference.precision_recall_fscore_support(
        truth, chosen, average="macro", zero_division=0
    )
    assert [ours[f"macro_{x}"] for x in ("precision", "recall", "f1")] == pytest.approx(theirs[:3])
    assert ours["accuracy"] == reference.accuracy_score(truth, chosen)

    truth, chosen = generator.random((2, 60, 4)) > 0.6
    ours = metrics.summary(truth, chosen, classes=4)
    for average in ("micro", "macro"):
        assert ours[f"{average}_f1"] == pytest.approx(
            reference.f1_score(truth, chosen, average=average)
        )


def test_the_likeliest_leaf_loses_to_the_likeliest_parent():
    table = pd.DataFrame({"text": "x", "top": list("AAAB"), "leaf": ["a1", "a2", "a2", "b"]})
    schema = infer_schema(table, "text", hierarchy=["top", "leaf"])
    likely = {"top": np.array([[0.6, 0.4]]), "leaf": np.array([[0.25, 0.35, 0.4]])}
    leaf = choose(schema, likely, {})["leaf"]
    assert (leaf.chosen[0], leaf.confidence[0]) == (1, 0.35)


def test_the_report_by_domain_overall_and_by_class_size(review_model, new_reviews):
    table = new_reviews.copy()
    table.loc[0, "sentiment"] = "<b>mixed</b>"
    table.loc[1, "sentiment"] = None
    table.loc[2, "category"] = "<i>garden</i>"
    report = review_model.evaluate(table)
    scored = table.join(review_model.predict(table)).dropna()
    right = scored["sentiment"] == scored["sentiment_predicted"]

    data = json.loads(report.to_json())["sentiment"]
    assert data["accuracy"] == pytest.approx(right.mean())
    by_domain = right.groupby(scored["category"]).mean()
    assert {name: x["accuracy"] for name, x in data["domains"].items()} == by_domain.to_dict()
    assert data["domain_mean"]["accuracy"] == pytest.approx(by_domain.mean())
    assert data["unseen_labels"] == ["<b>mixed</b>"]
    assert data["class_sizes"]["under 10"] == {"classes": 1, "rows": 1, "macro_f1": 0}

    assert "mean over domains" in str(report)
    page = report._repr_html_()
    assert "&lt;b&gt;mixed" in page
    assert "<b>" not in page
    assert "<i>" not in page
