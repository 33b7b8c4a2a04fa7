import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tfmodels

ROOT = Path(__file__).parent.parent
SMALL_TRUNK = {"units": 8, "filters": 8}


@pytest.fixture(scope="session")
def datasets():
    return ROOT / "datasets"


@pytest.fixture(scope="session")
def corpora():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public corpora are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def reviews(datasets):
    return pd.read_csv(datasets / "reviews" / "train.csv")


@pytest.fixture(scope="session")
def new_reviews(datasets):
    return pd.read_csv(datasets / "reviews" / "test.csv")


@pytest.fixture(scope="session")
def questions(datasets):
    return pd.read_csv(datasets / "questions" / "train.csv")


@pytest.fixture(scope="session")
def quick():
    """Makes classifiers whose network is too small and briefly trained to take long."""

    def make(*args, **settings):
        return tfmodels.Classifier(*args, **{"epochs": 1, "options": SMALL_TRUNK} | settings)

    return make


@pytest.fixture(scope="session")
def review_run(reviews, tmp_path_factory):
    """A classifier with every default, and the folder that holds its file and its logs."""
    folder = tmp_path_factory.mktemp("reviews")
    classifier = tfmodels.Classifier(text="review", label="sentiment", domain="category")
    return classifier.fit(reviews, out=folder / "model.keras", log_dir=folder / "logs"), folder


@pytest.fixture(scope="session")
def review_model(review_run):
    return review_run[0]


@pytest.fixture(scope="session")
def review_file(review_run):
    return review_run[1] / "model.keras"


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """A folder with a random BERT, laid out like an old checkpoint with a task head."""
    from safetensors.numpy import save_file

    folder, width = tmp_path_factory.mktemp("tiny-bert"), 16
    letters = list("abcdefghijklmnopqrstuvwxyz0123456789")
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "great", *letters]
    pieces += [f"##{letter}" for letter in letters]
    (folder / "vocab.txt").write_text("\n".join(pieces) + "\n")
    config = {
        "model_type": "bert",
        "vocab_size": len(pieces),
        "hidden_size": width,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": width,
        "max_position_embeddings": 64,
    }
    (folder / "config.json").write_text(json.dumps(config))

    shapes = {
        f"embeddings.{name}_embeddings.weight": (rows, width)
        for name, rows in [("word", len(pieces)), ("position", 64), ("token_type", 2)]
    }
    block = "encoder.layer.0"
    attention = [f"attention.self.{part}" for part in ("query", "key", "value")]
    for name in [*attention, "attention.output.dense", "intermediate.dense", "output.dense"]:
        shapes |= {f"{block}.{name}.weight": (width, width), f"{block}.{name}.bias": (width,)}
    for name in ["embeddings", f"{block}.attention.output", f"{block}.output"]:
        shapes |= {f"{name}.LayerNorm.gamma": (width,), f"{name}.LayerNorm.beta": (width,)}
    generator = np.random.default_rng(0)
    weights = {
        f"bert.{name}": generator.normal(name.endswith("gamma"), 0.2, shape).astype("float32")
        for name, shape in shapes.items()
    }
    save_file(weights, folder / "model.safetensors")
    return folder
