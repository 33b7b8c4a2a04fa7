import numpy as np
import pandas as pd
import pytest

import tfmodels


@pytest.fixture
def table():
    """Easy rows in two areas of two topics, each made distinct by a number."""
    topics = np.tile(["apple", "pear", "oak", "elm"], 30)
    areas = np.where(np.isin(topics, ["oak", "elm"]), "tree", "fruit")
    texts = [f"a {topic} numbered {7 * at}" for at, topic in enumerate(topics)]
    frame = pd.DataFrame({"text": texts, "area": areas, "topic": topics, "tags": topics + "|plant"})
    return frame.set_axis(range(1000, 1120))


def test_wrong_labels_come_first_at_their_highest_wrong_level(table):
    table.loc[1000, "topic"] = "pear"
    table.loc[1001, ["area", "topic"]] = ["tree", "oak"]
    table.loc[1002, "tags"] = "plant"
    table.loc[1003, ["area", "topic", "tags"]] = None
    found = tfmodels.Classifier("text", hierarchy=["area", "topic"], multi_label="tags").audit(
        table
    )
    assert sorted(found[["row", "column", "label", "suggested"]].to_numpy().tolist()) == [
        [1000, "topic", "pear", "apple"],
        [1001, "area", "tree", "fruit"],
        [1002, "tags", "plant", "oak|plant"],
    ]
    assert found["label_probability"].is_monotonic_increasing


def test_repeats_that_disagree_within_a_domain_name_each_other(table, tmp_path):
    copies = table[:2].assign(
        text=table["text"][:2].str.upper() + "!", topic="oak", shop=["a", "b"]
    )
    pd.concat([table.assign(shop="a"), copies]).to_csv(tmp_path / "t.csv", index=False)
    found = tfmodels.Classifier("text", "topic", domain="shop").audit(tmp_path / "t.csv")
    conflicts = found[found["conflicts_with"] != ""]
    assert dict(zip(conflicts["row"], conflicts["conflicts_with"], strict=True)) == {
        2: "122",
        122: "2",
    }


def test_a_trained_model_lends_its_columns(review_model, reviews):
    assert set(review_model.audit(reviews)["column"]) == {"sentiment"}
