"""FDU-MTL through the command line, with every default, beside TF-IDF and a linear SVM.

Accuracy is the mean over the 16 domains: on all test rows, and on those that training lacks.
"""

import argparse
import os
import subprocess
import sys
import time

import pandas as pd
from baselines import pooled
from common import SCRATCH, corpus, read, record


def scores(predicted: pd.Series) -> dict:
    train, test = corpus("fdu-mtl")
    right = 100 * (test["label"] == predicted)
    unseen = ~test["text"].isin(train.query("label != ''")["text"])
    return {
        "accuracy": right.groupby(test["domain"]).mean().mean(),
        "unseen_accuracy": right[unseen].groupby(test["domain"]).mean().mean(),
        "unseen_rows": unseen.sum(),
    }


def tfmodels(arguments: str) -> tuple[float, float]:
    """The seconds and the peak gigabytes of a command."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "tfmodels", *arguments.split()]
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=SCRATCH / "fdu-mtl").pid, 0)
    if status:
        sys.exit(f"tfmodels {arguments} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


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
        seconds, peak = tfmodels(f"train train.csv {columns} --seed {seed} --out model.keras")
        predicting, _ = tfmodels("predict model.keras test.csv --out predicted.csv")
        result = scores(read(folder / "predicted.csv")["label_predicted"]) | {
            "train_seconds": seconds,
            "predict_seconds": predicting,
            "peak_gb": peak,
            "file_mb": (folder / "model.keras").stat().st_size / 1e6,
        }
        record("fdu_mtl", [{"model": "default", "seed": seed, **result}], key)


if __name__ == "__main__":
    main()
