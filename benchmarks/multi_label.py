"""We-Math's `concepts` from text alone, beside one-against-rest logistic regression.

Five runs are pooled, run k testing on `fold % 5 == k`. The baseline's regularisation and
threshold are chosen on the next fold, and it is then refitted on all training rows.
"""

import numpy as np
import pandas as pd
from baselines import NGRAMS, tfidf
from common import question_bank, record
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

import tfmodels

TEXT = ["question", "options"]


def regression(kind: str, strength: float, texts, truth, seen, new) -> np.ndarray:
    vectorizer = tfidf(kind)
    features, new_features = vectorizer.fit_transform(texts[seen]), vectorizer.transform(texts[new])
    probabilities = np.zeros((new.sum(), truth.shape[1]))
    for label in np.flatnonzero(truth[seen].any(axis=0)):
        model = LogisticRegression(C=strength, solver="liblinear", dual=True, max_iter=1000)
        model.fit(features, truth[seen, label])
        probabilities[:, label] = model.predict_proba(new_features)[:, 1]
    return probabilities


def baseline(kind: str, texts, truth, test, validation) -> np.ndarray:
    trials = []
    for strength in (10, 100):
        found = regression(kind, strength, texts, truth, ~test & ~validation, validation)
        for threshold in np.arange(0.05, 0.55, 0.05):
            score = f1_score(truth[validation], found >= threshold, average="micro")
            trials.append((score, strength, threshold))
    _, strength, threshold = max(trials)
    return regression(kind, strength, texts, truth, ~test, test) >= threshold


def main() -> None:
    table, _ = question_bank("we-math")
    marks = table["concepts"].str.get_dummies("|")
    truth, folds = marks.to_numpy(bool), table["fold"].astype(int).to_numpy() % 5
    texts = table[TEXT].agg(" ".join, axis=1)
    names = {kind: f"logistic regression on {kind}" for kind in NGRAMS}
    predicted = {name: np.zeros_like(truth) for name in ["default", *names.values()]}
    for k in range(5):
        test = folds == k
        classifier = tfmodels.Classifier(TEXT, multi_label="concepts").fit(table[~test])
        chosen = classifier.predict(table[test])["concepts_predicted"].str.get_dummies("|")
        predicted["default"][test] = pd.DataFrame(chosen, columns=marks.columns).fillna(0)
        for kind, name in names.items():
            predicted[name][test] = baseline(kind, texts, truth, test, folds == (k + 1) % 5)
    rows = [
        {"model": name}
        | {f"{a}_f1": 100 * f1_score(truth, x, average=a) for a in ("micro", "macro")}
        for name, x in predicted.items()
    ]
    record("multi_label", rows, ["model"])


if __name__ == "__main__":
    main()
