import json

import numpy as np
import pandas as pd
import pytest

from tfmodels import InputError, infer_schema
from tfmodels.data.examples import read_examples
from tfmodels.data.labels import read_answers
from tfmodels.data.reading import read_table
from tfmodels.data.splits import ALWAYS_TRAINED
from tfmodels.schema import Schema


def frame(**columns):
    rows = len(next(iter(columns.values())))
    return pd.DataFrame({"text": [f"row {row}" for row in range(rows)]} | columns)


def answers(table, schema):
    return read_answers(read_table(table), schema, np.zeros(len(table), int))


def test_labels_keep_their_type_and_match_across_kinds_of_table():
    schema = infer_schema(frame(y=[10.0, np.nan, 2.0, 2.0]), "text", "y")
    assert [(label, type(label)) for label in schema["y"].labels] == [(2, int), (10, int)]
    found = answers(frame(y=["10", "2.0", "", "02"]), schema)["y"]
    assert found.targets.tolist() == [1, 0, 0, 2]
    assert found.labelled.tolist() == [True, True, False, True]
    assert found.unseen == ("02",)


def test_spellings_of_a_label_are_one_class_and_that_is_said(caplog):
    schema = infer_schema(frame(y=["Good", "good ", "Good", "bad"]), "text", "y")
    assert schema["y"].labels == ("bad", "Good")
    assert "'Good', 'good' are all read as 'Good'" in caplog.text


def test_overlapping_domains_share_their_union_and_others_do_not():
    table = frame(y=["pos", "neg", "pos", "pos", "spam", "ham"], d=list("aabbcc"))
    task = infer_schema(table, "text", "y", domain="d")["y"]
    allowed = [set(np.compress(row, task.labels)) for row in task.allowed()[1:]]
    assert allowed == [{"neg", "pos"}, {"neg", "pos"}, {"ham", "spam"}]
    assert task.one_sided == (2,)


def test_multi_label_cells():
    table = frame(y=["a|b", ["b"], "['a', 'c']", None, []])
    schema = infer_schema(table, "text", multi_label="y")
    found = answers(table, schema)["y"]
    assert found.targets.astype(int).tolist() == [[1, 1, 0], [0, 1, 0], [1, 0, 1], [0] * 3, [0] * 3]
    assert found.labelled.tolist() == [True, True, True, False, True]


def test_hierarchy_with_a_shared_name_a_childless_node_and_gaps():
    table = frame(
        top=["A", "A", "B", "C", "A", None], leaf=["x", "other", "other", None, None, "x"]
    )
    schema = infer_schema(table, "text", hierarchy=["top", "leaf"])
    assert schema.paths(schema["leaf"]) == [("A", "other"), ("A", "x"), ("B", "other"), ("C", None)]
    found = answers(table, schema)
    assert found["top"].targets.tolist() == [0, 0, 1, 2, 0, 0]
    assert found["leaf"].labelled.tolist() == [True, True, True, True, False, True]
    assert Schema.from_config(json.loads(json.dumps(schema.to_config()))) == schema


def test_a_child_that_fits_two_parents_needs_its_parent():
    table = frame(top=["A", "B", None], leaf=["other"] * 3)
    with pytest.raises(InputError, match="row 2, column 'top' is empty"):
        infer_schema(table, "text", hierarchy=["top", "leaf"])


def test_output_names_are_safe_and_distinct():
    names = ["情感", "主题", "a/b", "a b", "domain"]
    table = frame(**{name: ["x", "y", "x"] for name in names})
    outputs = list(infer_schema(table, "text", names).output_names.values())
    assert len(set(outputs)) == len(names)
    assert all(name.isascii() and name.isidentifier() and name != "domain" for name in outputs)


@pytest.mark.parametrize(
    ("table", "label", "message"),
    [
        (frame(sentiment=[0, 1, 1]), "sentimnet", "Did you mean 'sentiment'"),
        (frame(y=[]), "y", "no rows"),
        (frame(y=["a", "a", None]), "y", "only one class"),
        (frame(y=["a", "b", "c"]), "y", "each of the 3 labels is different"),
        (frame(y=[None, ""]), "y", "every cell is empty"),
        (frame(y=["a", ["b"]]), "y", "row 1, column 'y' holds a list"),
        (frame(y=[0, 1, 1]), "text", "named twice"),
        (frame(y=[0, 1, 1]), None, "Name a column to predict"),
    ],
)
def test_bad_tables(table, label, message):
    with pytest.raises(InputError, match=message):
        infer_schema(table, "text", label)


def test_folds_are_stratified_and_keep_repeats_groups_and_lone_rows():
    table = frame(y=["a"] * 80 + ["b"] * 20 + ["lone"], g=[None] * 101)
    table.loc[:3, "text"] = ["Good one!", "good  one", "GOOD, ONE", "goodone"]
    table.loc[3:9, "g"] = "one author"
    schema = infer_schema(table, "text", "y")
    folds = read_examples(read_table(table), schema, group="g").folds
    assert len(set(folds[:10])) == 1
    assert np.bincount(folds[80:100]).tolist() == [4] * 5
    assert folds[100] == ALWAYS_TRAINED


def test_a_validation_table_is_never_trained_on():
    table = frame(y=["a", "b"] * 3, more=["extra"] * 6)
    schema = infer_schema(table, ["text", "more"], "y")
    examples = read_examples(read_table(table), schema, validation=read_table(table[:2]))
    [(trained, held_out)] = examples.splits(np.ones(len(examples), bool), 100)
    assert set(examples.origins[held_out]) == {6, 7}
    assert trained.tolist() == np.flatnonzero(examples.final).tolist()
    assert {"row 0", "row 0 extra"} <= set(examples.rows[trained].texts)


def test_a_much_repeated_row_does_not_fill_the_validation():
    table = frame(y=["a", "b"] * 50)
    table.loc[:49, "text"] = "Find x."
    examples = read_examples(read_table(table), infer_schema(table, "text", "y"))
    held_out = np.concatenate([rows for _, rows in examples.splits(np.ones(100, bool), 100)])
    assert ((held_out < 50).sum(), len(held_out)) == (3, 53)


@pytest.mark.parametrize("role", ["label", "domain"])
def test_more_classes_or_domains_than_the_limit_are_refused(role):
    table = pd.DataFrame({"text": "t", "label": np.arange(20_002) % 2, "domain": "d"})
    table[role] = np.arange(20_002) // 2
    with pytest.raises(InputError, match="the limit is 10,000"):
        infer_schema(table, "text", "label", domain="domain")


def test_full_width_letters_are_the_same_label():
    table = pd.DataFrame({"text": "t", "label": ["力(F)", "力(F)", "力（Ｆ）", "x²", "x2"]})
    assert infer_schema(table, "text", "label")["label"].labels == ("x2", "x²", "力(F)")
