import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import tfmodels
from tfmodels import InputError
from tfmodels.schema import FORMAT_VERSION

PLAIN_KERAS = """
import json, sys
{imports}
model = keras.models.load_model(sys.argv[1])
inputs = {{name: tf.constant(cells) for name, cells in json.load(sys.stdin).items()}}
print(json.dumps([tfmodels.labels(model), model.predict(inputs, verbose=0)["sentiment"].tolist()]))
"""


@pytest.mark.parametrize(
    "imports",
    [
        "import tfmodels, keras, tensorflow as tf",
        "import tfmodels, tensorflow as tf, keras",
        "import keras, tensorflow as tf, tfmodels",
    ],
)
def test_plain_keras_gives_the_same_numbers_elsewhere(imports, review_model, review_file, reviews):
    inputs = {"text": reviews["review"].tolist(), "domain": reviews["category"].tolist()}
    run = subprocess.run(
        [sys.executable, "-c", PLAIN_KERAS.format(imports=imports), review_file],
        input=json.dumps(inputs),
        env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    labels, probabilities = json.loads(run.stdout)
    assert labels == {"sentiment": ["negative", "positive"]}
    expected = review_model.predict_proba(reviews)["sentiment"]
    np.testing.assert_allclose(probabilities, expected, atol=1e-5)


def test_load_gives_the_classifier_back_and_can_save_it_again(review_model, review_file, tmp_path):
    tfmodels.load(review_file).save(tmp_path / "again.keras")
    loaded = tfmodels.load(tmp_path / "again.keras")
    assert repr(loaded).replace("options={}", "options=None") == repr(review_model)
    assert loaded.history.equals(review_model.history)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("name", ["reviews", "questions", "asp_mtl", "ic_mtl"])
def test_a_model_of_every_format_still_gives_its_numbers(name, version, datasets):
    path = Path(__file__).parent / "saved_models" / f"format-{version}-{name}.keras"
    expected, classifier = json.loads(path.with_suffix(".json").read_text()), tfmodels.load(path)
    assert tfmodels.labels(classifier) == expected["labels"]
    found = classifier.predict_proba(pd.DataFrame(expected["rows"]), image_root=datasets / name)
    for task, probabilities in expected["probabilities"].items():
        np.testing.assert_allclose(found[task], probabilities, atol=1e-4)


def test_it_exports_as_a_saved_model(review_model, tmp_path):
    review_model.keras_model.export(tmp_path / "export", verbose=False)
    inputs = {"text": tf.constant(["Broke in a week."]), "domain": tf.constant(["kitchen"])}
    exported = tf.saved_model.load(tmp_path / "export")
    served = exported.serve(inputs)["sentiment"]
    np.testing.assert_allclose(served, review_model.keras_model(inputs)["sentiment"], atol=1e-6)


def test_files_that_are_not_ours_are_refused(review_file, tmp_path):
    path = tmp_path / "model.keras"
    with pytest.raises(InputError, match="Cannot read"):
        tfmodels.load(path)

    path.write_bytes(review_file.read_bytes()[:5000])
    with pytest.raises(InputError, match="not a whole"):
        tfmodels.load(path)

    damaged = bytearray(review_file.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    path.write_bytes(damaged)
    with pytest.raises(InputError, match="not a whole"):
        tfmodels.load(path)

    keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)]).save(path)
    with pytest.raises(InputError, match="tfmodels did not train it"):
        tfmodels.load(path)

    with zipfile.ZipFile(review_file) as ours, zipfile.ZipFile(path, "w") as newer:
        config = ours.read("config.json").replace(b'"format_version": ', b'"format_version": 9')
        newer.writestr("config.json", config)
    with pytest.raises(InputError, match="Upgrade tfmodels"):
        tfmodels.load(path)


def test_a_file_that_holds_code_is_refused_without_running_it(review_file, tmp_path):
    layer = keras.saving.serialize_keras_object(keras.layers.Lambda(lambda x: 1 / 0))
    with zipfile.ZipFile(review_file) as ours, zipfile.ZipFile(tmp_path / "m.keras", "w") as other:
        config = json.loads(ours.read("config.json"))
        words = next(x for x in config["config"]["layers"] if x["class_name"] == "Words")
        words |= layer | {"config": layer["config"] | {"name": words["name"]}}
        other.writestr("config.json", json.dumps(config))
        other.writestr("model.weights.h5", ours.read("model.weights.h5"))
    with pytest.raises(InputError, match=r"cannot be opened.*[Ll]ambda"):
        tfmodels.load(tmp_path / "m.keras")


def test_a_failed_save_leaves_the_earlier_file_whole(review_model, tmp_path, monkeypatch):
    def full_disk(self, path):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    path = tmp_path / "model.keras"
    path.write_text("earlier")
    monkeypatch.setattr(keras.Model, "save", full_disk)
    with pytest.raises(InputError, match="No space left"):
        review_model.save(path)
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]
