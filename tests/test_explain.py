import io

import numpy as np
import pandas as pd
import pytest

from tfmodels.evaluation.explanation import leave_out


def negative(classifier, texts):
    table = pd.DataFrame({"review": texts, "category": "kitchen"})
    return classifier.predict_proba(table)["sentiment"]["negative"].to_numpy()


def test_an_effect_is_the_fall_without_every_occurrence_of_the_word(review_model):
    text = "Waste of money, a waste. 很失望"
    table = pd.DataFrame({"review": [text, ""], "category": "kitchen"}, index=["x", "y"])
    words = review_model.explain(table).words
    assert set(words["row"]) == {"x"}
    assert set(words["predicted"]) == {"negative"}
    assert words["effect"].is_monotonic_decreasing
    effects = words.set_index("word")["effect"]
    assert sorted(effects.index) == ["a", "money", "of", "waste", "失", "很", "望"]
    whole, *without = negative(
        review_model, [text, " of money, a . 很失望", text.replace("失", "")]
    )
    np.testing.assert_allclose(effects[["waste", "失"]], whole - np.array(without), atol=1e-5)


def test_the_top_words_matter_more_than_random_ones(review_model, new_reviews):
    table = new_reviews.assign(category="kitchen")
    by_row = review_model.explain(table).words.groupby("row")

    def moved(words):
        chosen = words.groupby("row")["word"].agg(set)
        shorter = list(map(leave_out, table["review"], chosen, strict=True))
        sign = np.where(by_row["predicted"].first() == "negative", 1, -1)
        return np.mean(
            sign * (negative(review_model, table["review"]) - negative(review_model, shorter))
        )

    assert moved(by_row.head(2)) > max(3 * moved(by_row.sample(2, random_state=0)), 0.05)


def test_only_the_words_that_are_read_of_a_long_text_are_tried(review_model):
    text = " ".join(f"w{number}" for number in range(20_000))
    words = set(review_model.explain(pd.DataFrame({"review": [text]})).words["word"])
    assert len(words) == 512
    assert {"w0", "w19999"} <= words


@pytest.mark.parametrize("name", ["page.html", "words.csv"])
def test_users_text_stays_text(name, review_model, tmp_path):
    text = "<script>alert('awful')</script> & <b>broke</b> $x$"
    explanation = review_model.explain(pd.DataFrame({"review": [text]}, index=["<i>"]))
    explanation.save(tmp_path / name)
    written = (tmp_path / name).read_text(encoding="utf-8")
    if name.endswith(".csv"):
        assert pd.read_csv(io.StringIO(written))["word"].tolist() == list(explanation.words["word"])
        return
    for page in (written, explanation._repr_html_()):
        assert "<span" in page
        assert "&lt;i&gt;" in page
        assert not any(tag in page for tag in ("<script", "<b>broke", "<i>"))
