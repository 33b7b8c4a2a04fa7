"""Seeded property tests of the whole road from a file to predictions."""

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import tfmodels
from tfmodels.data.cells import label_key
from tfmodels.data.reading import read_table
from tfmodels.data.writing import write_table
from tfmodels.evaluation.predictions import prediction_frame
from tfmodels.layers.blend import at_each_level

TEXTS = st.text(st.characters(exclude_categories=["Cs"]), max_size=20)
NAMES = TEXTS.map(str.strip).filter(bool)


def seeded(examples):
    checks = list(HealthCheck)
    return settings(
        max_examples=examples,
        deadline=None,
        derandomize=True,
        database=None,
        suppress_health_check=checks,
    )


@seeded(3)
@example(
    texts=["\0", "😀\u2028", "a\r\nb"],
    names=["__class__", "中/文", "İ", "\0", "class_name", "a\nb"],
)
@given(
    texts=st.lists(TEXTS, min_size=3, max_size=3),
    names=st.lists(
        NAMES, min_size=6, max_size=6, unique_by=lambda x: label_key("".join(x.split()))
    ),
)
def test_any_text_and_label_survive_train_save_load_and_predict(quick, tmp_path, texts, names):
    column, domain, other, *labels = names
    rows = [
        (f"{text} {word} {number}", label, [domain, other][number % 2])
        for text, word, label in zip(texts, ["red", "green", "blue"], labels, strict=True)
        for number in range(6)
    ]
    table = pd.DataFrame(rows, columns=["the text", column, "the domain"], dtype=object)
    trained = quick("the text", column, domain="the domain").fit(table, out=tmp_path / "m.keras")
    loaded = tfmodels.load(tmp_path / "m.keras")
    assert loaded.predict(table).equals(trained.predict(table))
    assert loaded.predict(table)[f"{column}_predicted"].tolist() == table[column].tolist()


@seeded(60)
@given(
    st.lists(NAMES, min_size=1, max_size=4),
    st.sampled_from(["csv", "tsv", "jsonl", "parquet", "xlsx"]),
)
def test_any_text_survives_being_written_and_read(tmp_path, texts, suffix):
    write_table(pd.DataFrame({"text": texts, "label": texts[::-1]}), tmp_path / f"t.{suffix}")
    table = read_table(tmp_path / f"t.{suffix}", ["text", "label"])
    assert (table.cells("text"), table.cells("label")) == (texts, texts[::-1])


@seeded(15)
@given(st.permutations(range(40)), st.integers(0, 40))
def test_order_and_batching_do_not_matter(review_model, new_reviews, order, cut):
    expected = review_model.predict_proba(new_reviews)["sentiment"]
    parts = (new_reviews.iloc[rows] for rows in (order[:cut], order[cut:]))
    found = pd.concat(review_model.predict_proba(part)["sentiment"] for part in parts)
    np.testing.assert_allclose(found.sort_index(), expected, atol=1e-5)


@seeded(40)
@given(st.lists(st.text("abc", min_size=1, max_size=3), min_size=1), st.randoms())
def test_any_hierarchy_adds_up_and_gives_real_paths(paths, random):
    levels = ["x", "y", "z"]
    table = pd.DataFrame([list(x.ljust(3)) for x in [*paths, "abc", "abc"]], columns=levels).assign(
        text="t"
    )
    schema = tfmodels.infer_schema(table, "text", hierarchy=levels)
    leaves = np.random.default_rng(random.getrandbits(32)).dirichlet(
        [0.3] * len(schema["z"].labels), 8
    )
    found = {k: np.asarray(x) for k, x in at_each_level(schema, schema["z"], leaves).items()}
    for level in levels[1:]:
        sums = pd.DataFrame(found[level].T).groupby(np.array(schema[level].parents)).sum().T
        np.testing.assert_allclose(sums, found[schema[level].parent], atol=1e-6)
    predicted = prediction_frame(schema, found, {}).filter(like="predicted").astype(object)
    answers = predicted.where(predicted.notna(), None).itertuples(index=False, name=None)
    assert set(answers) <= set(schema.paths(schema["z"]))
