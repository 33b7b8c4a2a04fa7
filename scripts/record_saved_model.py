"""Save tiny models of the current format in tests/saved_models, with their predictions.

Run it once for each new format version, and keep the earlier files: every release must open them.
Between them the models hold every kind of layer. Stand-ins take the place of BERT and VGG16.
"""

import json
import sys
import tempfile
from pathlib import Path
from unittest import mock

import keras
import pandas as pd

import tfmodels
from tfmodels.layers import DecodePicture
from tfmodels.schema import FORMAT_VERSION

ROOT = Path(__file__).parent.parent
OUT = ROOT / "tests" / "saved_models"


def tiny_vgg16(source):
    picture = keras.Input((), dtype="string")
    regions = keras.layers.Conv2D(512, 2, 2, activation="relu")(1 - DecodePicture(14)(picture))
    return keras.Model(picture, keras.layers.Reshape((49, 512))(regions), name="regions")


def record(name, classifier, table):
    path = OUT / f"format-{FORMAT_VERSION}-{name}.keras"
    classifier.save(path)
    found = classifier.predict_proba(table)
    expected = {
        "rows": json.loads(table.to_json(orient="records")),
        "labels": tfmodels.labels(classifier),
        "probabilities": {task: each.to_numpy().tolist() for task, each in found.items()},
    }
    path.with_suffix(".json").write_text(json.dumps(expected) + "\n")


def main():
    sys.path.append(str(ROOT / "tests"))
    from tiny_bert import write_tiny_bert

    OUT.mkdir(exist_ok=True)
    reviews = pd.read_csv(ROOT / "datasets" / "reviews" / "test.csv")
    reviews["tags"] = reviews["sentiment"] + "|" + reviews["category"]
    columns = {"label": "sentiment", "multi_label": "tags", "domain": "category"}
    options = {"units": 2, "filters": 2}
    with (
        mock.patch("tfmodels.training.ensemble._ROWS_FOR_AN_EXIT", 10),
        mock.patch("tfmodels.training.ensemble.choose_exit", lambda quick, full: 0.6),
    ):
        classifier = tfmodels.Classifier("review", **columns, options=options, epochs=2)
        classifier.fit(reviews.query("category != 'books'"))
    classifier.extend(reviews.assign(long=reviews["review"].str.len() > 70), label="long")
    record("reviews", classifier, reviews[:12])

    two = reviews.query("category in ['books', 'kitchen']")
    for model in ("asp_mtl", "ic_mtl"):
        settings = {"model": model, "preset": "paper", "options": {"units": 2}, "epochs": 2}
        classifier = tfmodels.Classifier("review", "sentiment", domain="category", **settings)
        record(model, classifier.fit(two), two[:4])

    folder = ROOT / "datasets" / "questions"
    with (
        tempfile.TemporaryDirectory() as scratch,
        mock.patch("tfmodels.training.encoding.load_vgg16", tiny_vgg16),
        mock.patch("tfmodels.training.members._FREQUENCIES", 8),
    ):
        classifier = tfmodels.Classifier(
            "stem",
            hierarchy=["area", "topic"],
            image="picture",
            image_root=folder,
            encoder=write_tiny_bert(Path(scratch, "tiny-bert")),
            options={"filters": 2},
            epochs=2,
        )
        questions = pd.read_csv(folder / "train.csv")
        record("questions", classifier.fit(questions), questions[:4])


if __name__ == "__main__":
    main()
