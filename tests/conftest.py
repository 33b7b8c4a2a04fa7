from pathlib import Path

import pandas as pd
import pytest
from tiny_bert import write_tiny_bert

import tfmodels

ROOT = Path(__file__).parent.parent
SMALL_TRUNK = {"units": 8, "filters": 8}


@pytest.fixture(scope="session")
def datasets():
    return ROOT / "datasets"


@pytest.fixture
def corpora(monkeypatch):
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public corpora are not in ../shared/data")
    monkeypatch.setenv("TFMODELS_DATA", str(folder))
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
    return write_tiny_bert(tmp_path_factory.mktemp("encoders") / "tiny-bert")
