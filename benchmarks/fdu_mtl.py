"""FDU-MTL through the command line, tier by tier, beside TF-IDF and a linear SVM.

Accuracy is the mean over the 16 domains: on all test rows, and on those that training lacks.
"""

import argparse
import time

import pandas as pd
from baselines import pooled
from common import SCRATCH, corpus, record, run_tfmodels

import tfmodels
from tfmodels.evaluation.confidence import calibration_error, reliability

ENCODER = "--encoder intfloat/e5-small-v2"
TIERS = {
    "default": "",
    "frozen": ENCODER,
    "fine-tuned": f"{ENCODER} --fine-tune --epochs 1 --precision mixed_bfloat16",
}


def scores(predicted: pd.Series) -> dict:
    train, test = corpus("fdu-mtl")
    test = test.loc[predicted.index]
    right = 100 * (test["label"] == predicted)
    unseen = ~test["text"].isin(train.query("label != ''")["text"])
    return {
        "accuracy": right.groupby(test["domain"]).mean().mean(),
        "unseen_accuracy": right[unseen].groupby(test["domain"]).mean().mean(),
    }


def measure(tier: str, seed: int) -> dict:
    test, model = corpus("fdu-mtl")[1], SCRATCH / "fdu-mtl" / f"{tier}.keras"
    flags = f"--text text --label label --domain domain --seed {seed} {TIERS[tier]}"
    seconds, peak = run_tfmodels(f"train train.csv {flags} --out {model.name}", model.parent)
    classifier = tfmodels.load(model)
    classifier.predict(test[:8])
    start = time.perf_counter()
    predicted, confidence = (column for _, column in classifier.predict(test).items())
    rate = len(test) / (time.perf_counter() - start)
    error = calibration_error(reliability(confidence, predicted == test["label"]))
    return scores(predicted) | {
        "calibration_error": 100 * error,
        "train_seconds": seconds,
        "peak_gb": peak,
        "rows_a_second": rate,
        "file_mb": model.stat().st_size / 1e6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tier", choices=TIERS, default="default")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    flags, key = parser.parse_args(), ["model", "seed"]
    if flags.tier == "default":
        train, test = corpus("fdu-mtl")
        baseline = scores(pd.Series(pooled("words", train.query("label != ''"), test)))
        record("fdu_mtl", [{"model": "TF-IDF + SVM", "seed": 0, **baseline}], key)
    for seed in flags.seeds:
        record("fdu_mtl", [{"model": flags.tier, "seed": seed, **measure(flags.tier, seed)}], key)


if __name__ == "__main__":
    main()
