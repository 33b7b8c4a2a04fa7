"""`extend`: each of four FDU-MTL domains is held out in turn, then added from some of its labels.

The base model has seen no text of that domain, and is trained for two epochs on the other 15, with
a tenth of their rows as a validation table. Figures for 20 and 100 labels are means of five draws.
Test rows that repeat a training text are left out.
"""

import copy
import time

import pandas as pd
from baselines import pooled
from common import SCRATCH, corpus, record

import tfmodels

DOMAINS = ["books", "electronics", "dvd", "kitchen_housewares"]


def base_model(domain: str) -> tfmodels.Classifier:
    path = SCRATCH / "fdu-mtl" / f"without-{domain}.keras"
    if not path.exists():
        others = corpus("fdu-mtl")[0].query("domain != @domain")
        validation = others.query("label != ''").sample(frac=0.1, random_state=0)
        classifier = tfmodels.Classifier("text", "label", domain="domain", epochs=2)
        classifier.fit(
            others[~others["text"].isin(validation["text"])], validation=validation, out=path
        )
    return tfmodels.load(path)


def measure(domain: str) -> list[dict]:
    train, test = corpus("fdu-mtl")
    own, base = train.query("domain == @domain and label != ''"), base_model(domain)
    test = test[(test["domain"] == domain) & ~test["text"].isin(train["text"])]

    def accuracy(predicted) -> float:
        return 100 * (test["label"] == predicted).mean()

    trials = [{"labels": 0, "tfmodels": accuracy(base.predict(test)["label_predicted"])}]
    for size, draws in [(20, 5), (100, 5), (len(own), 1)]:
        for draw in range(draws):
            rows, start = own.sample(size, random_state=draw), time.perf_counter()
            extended = copy.copy(base).extend(rows)
            trial = {"labels": size, "seconds": time.perf_counter() - start}
            trial["tfmodels"] = accuracy(extended.predict(test)["label_predicted"])
            trials.append(trial | {"linear": accuracy(pooled("words", rows, test))})
    means = pd.DataFrame(trials).groupby("labels", as_index=False).mean()
    return [{"domain": domain} | row for row in means.to_dict("records")]


if __name__ == "__main__":
    for name in DOMAINS:
        record("new_domains", measure(name), ["domain", "labels"])
