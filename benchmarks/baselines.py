"""Linear models, as a careful scikit-learn user would write them."""

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC

NGRAMS = {
    "words": {"ngram_range": (1, 2), "token_pattern": r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+|\S"},
    "characters": {"analyzer": "char", "ngram_range": (1, 4)},
}


def tfidf(kind: str) -> TfidfVectorizer:
    return TfidfVectorizer(sublinear_tf=True, **NGRAMS[kind])


def svm(kind: str) -> Pipeline:
    return make_pipeline(tfidf(kind), LinearSVC(random_state=0))


def pooled(kind: str, train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    """One model for all domains, on the columns `text` and `label`."""
    return svm(kind).fit(train["text"], train["label"]).predict(test["text"])


def per_domain(kind: str, train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    predicted = np.empty(len(test), object)
    for name, rows in train.groupby("domain"):
        own = (test["domain"] == name).to_numpy()
        if own.any():
            lone = rows["label"].nunique() == 1
            predicted[own] = rows["label"].iloc[0] if lone else pooled(kind, rows, test[own])
    return predicted
