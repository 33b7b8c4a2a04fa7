"""The model card, vectors and the TensorFlow Serving model."""

import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd

import tfmodels

ONLY_TENSORFLOW = """
import json, sys
sys.modules["tfmodels"] = None
import tensorflow as tf, tensorflow_text
with tf.compat.v1.Session() as session:  # as TensorFlow Serving loads it
    graph = tf.compat.v1.saved_model.load(session, ["serve"], sys.argv[1])
    signature = graph.signature_def["serving_default"]
    inputs = {signature.inputs[name].name: cells for name, cells in json.load(sys.stdin).items()}
    outputs = session.run({name: x.name for name, x in signature.outputs.items()}, inputs)
print(json.dumps({name: x.tolist() for name, x in outputs.items()}, default=bytes.decode))
"""


def test_an_export_answers_as_predict_does_with_tensorflow_alone(quick, questions, tmp_path):
    table = questions.assign(**{"标签 s": questions["area"] + "|1", "d": "x"})
    classifier = quick("stem", hierarchy=["area", "topic"], multi_label="标签 s", domain="d")
    assert classifier.fit(table).export(tmp_path) == tmp_path / "1"
    run = subprocess.run(
        [sys.executable, "-c", ONLY_TENSORFLOW, tmp_path / "1"],
        input=json.dumps({"text": table["stem"].tolist(), "domain": table["d"].tolist()}),
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    served, expected = pd.DataFrame(json.loads(run.stdout)), classifier.predict(table)
    pd.testing.assert_frame_equal(served, expected, check_like=True, check_dtype=False, atol=1e-5)
    assert classifier.export(tmp_path) == tmp_path / "2"


def test_the_card_describes_the_model(review_model):
    card = review_model.info()
    assert card.to_dict()["tasks"]["sentiment"]["labels"] == ("negative", "positive")
    assert 0.6 < json.loads(card.to_json())["validation"]["sentiment"]["accuracy"] < 0.95
    for shown in (repr(card), review_model._repr_html_()):
        assert all(x in shown for x in ("category", "mtl_rc", "Validation", tfmodels.__version__))


def test_the_file_holds_no_rows_and_no_paths(review_file, reviews):
    with zipfile.ZipFile(review_file) as archive:
        content = b"".join(map(archive.read, archive.namelist())).lower()
    assert str(review_file.parent).lower().encode() not in content
    assert not any(text[:30].lower().encode() in content for text in reviews["review"])


def test_like_texts_get_near_vectors(review_model):
    texts = ["It broke in a week. Waste of money.", "Broke in a week, a waste of money", "很好看"]
    vectors = review_model.embed(pd.DataFrame({"review": texts, "category": "kitchen"}))
    assert vectors.shape == (3, 300)
    similarity = np.corrcoef(vectors)
    assert similarity[0, 1] > similarity[0, 2]
