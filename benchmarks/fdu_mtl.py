"""FDU-MTL through the command line, with every default, beside TF-IDF and a linear SVM.

Accuracy is the mean over the 16 domains: on all test rows, and on those that training lacks.
"""

import argparse

import pandas as pd
from baselines import pooled
from common import SCRATCH, corpus, read, record, run_tfmodels


def scores(predicted: pd.Series) -> dict:
    train, test = corpus("fdu-mtl")
    right = 100 * (test["label"] == predicted)
    unseen = ~test["text"].isin(train.query("label != ''")["text"])
    return {
        "accuracy": right.groupby(test["domain"]).mean().mean(),
        "unseen_accuracy": right[unseen].groupby(test["domain"]).mean().mean(),
        "unseen_rows": unseen.sum(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    flags = parser.parse_args()
    train, test = corpus("fdu-mtl")
    folder, key = SCRATCH / "fdu-mtl", ["model", "seed"]

    baseline = scores(pooled("words", train.query("label != ''"), test))
    record("fdu_mtl", [{"model": "TF-IDF + SVM", "seed": 0, **baseline}], key)
    for seed in flags.seeds:
        columns = "--text text --label label --domain domain"
        seconds, peak = run_tfmodels(
            f"train train.csv {columns} --seed {seed} --out model.keras", folder
        )
        predicting, _ = run_tfmodels("predict model.keras test.csv --out predicted.csv", folder)
        result = scores(read(folder / "predicted.csv")["label_predicted"]) | {
            "train_seconds": seconds,
            "predict_seconds": predicting,
            "peak_gb": peak,
            "file_mb": (folder / "model.keras").stat().st_size / 1e6,
        }
        record("fdu_mtl", [{"model": "default", "seed": seed, **result}], key)


if __name__ == "__main__":
    main()
