"""Do the defaults carry over? Small, short, Chinese and mixed tables, beside linear models.

`best_linear` is the best of four, chosen on the test rows, which favours it: pooled and per
domain, on words and on characters. Accuracy is the mean over domains.
"""

import argparse

import pandas as pd
from baselines import NGRAMS, per_domain, pooled
from common import corpus, question_bank, record

import tfmodels

type Split = tuple[pd.DataFrame, pd.DataFrame]


def reviews(rows_a_domain: int, domains: list[str] | None = None) -> Split:
    train, test = corpus("fdu-mtl")
    train = train.query("label != ''").groupby("domain").sample(rows_a_domain, random_state=7)
    test = test[~test["text"].isin(train["text"])]
    return tuple(rows[rows["domain"].isin(domains or rows["domain"])] for rows in (train, test))


def sentences() -> Split:
    """MR, whose texts are one sentence, and the first sentences of two other domains."""
    first = r"^(.{20,200}?[.!?] |.{0,200})"
    tables = reviews(1000, ["MR", "kitchen_housewares", "apparel"])
    return tuple(
        t.assign(text=t["text"].where(t["domain"] == "MR", t["text"].str.extract(first)[0]))
        for t in tables
    )


def questions(bank: str, text: str, label: str, domain: str | None = None) -> Split:
    table, _ = question_bank(bank)
    table = table[table[label] != ""]
    held_out = table["split"] != "train" if "split" in table else table["fold"].astype(int) >= 6
    domains = table[domain] if domain else f"{bank} {label}"
    table = pd.DataFrame({"text": table[text], "label": table[label], "domain": domains})
    return table[~held_out], table[held_out]


def unrelated_tasks() -> Split:
    parts = [
        reviews(600, ["MR"]),
        questions("geometry3k", "question", "goal"),
        questions("we-math", "question", "area"),
    ]
    return tuple(pd.concat(tables, ignore_index=True) for tables in zip(*parts, strict=True))


def numbered_tasks() -> Split:
    """The same, with labels 0, 1, 2 and so on in every domain, so that they seem related."""
    train, test = unrelated_tasks()
    both = pd.concat([train, test], ignore_index=True)
    both["label"] = both.groupby("domain")["label"].transform(
        lambda x: pd.factorize(x)[0].astype(str)
    )
    return both[: len(train)], both[len(train) :]


TABLES = {
    "reviews, 4 x 50": lambda: reviews(50, ["books", "dvd", "electronics", "kitchen_housewares"]),
    "reviews, 16 x 200": lambda: reviews(200),
    "sentences, 3 x 1000": sentences,
    "unrelated tasks": unrelated_tasks,
    "unrelated tasks, numbered labels": numbered_tasks,
    "Chinese maths": lambda: questions("tal-scq5k", "question", "module"),
    "Chinese physics, 2 label sets": lambda: questions("multi-physics", "stem", "chapter", "area"),
}


def measure(name: str) -> dict:
    train, test = TABLES[name]()

    def accuracy(predicted) -> float:
        return 100 * (test["label"] == predicted).groupby(test["domain"]).mean().mean()

    linear = {
        f"{model.__name__}_{kind}": accuracy(model(kind, train, test))
        for model in (pooled, per_domain)
        for kind in NGRAMS
    }
    classifier = tfmodels.Classifier("text", "label", domain="domain").fit(train)
    ours, best = accuracy(classifier.predict(test)["label_predicted"]), max(linear.values())
    sizes = {"table": name, "training_rows": len(train), "test_rows": len(test)}
    return sizes | linear | {"best_linear": best, "tfmodels": ours, "gain": ours - best}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    for name in parser.parse_args().tables:
        record("small_tables", [measure(name)], ["table"])


if __name__ == "__main__":
    main()
