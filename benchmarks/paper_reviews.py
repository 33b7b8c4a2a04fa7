"""The first paper's experiments on FDU-MTL, under the `paper` preset, from GloVe's vectors.

Finished runs are skipped and an unfinished one continues, so the command can be stopped at will.
"""

import argparse
import time
from unittest import mock

from common import DATA, SCRATCH, corpus, record, recorded
from fdu_mtl import scores

import tfmodels
from tfmodels.training.network import Trainer, best_epoch

MODELS = ["lstm", "textcnn", "stl_rc", "mtl_dnn", "mtl_cnn", "fs_mtl", "asp_mtl", "ic_mtl"]
WINDOWS = [(1,), (2,), (3,), (3, 4, 5)]
WATCHED = ["books", "electronics", "dvd", "kitchen_housewares"]
# With one domain, mtl_rc is stl_rc.
DOMAIN_COUNTS = [4, 7, 10, 13]
# Other settings for models that fall short of their printed figures. The rate is Liu et al.'s.
RETRIES: dict[str, dict] = {
    "lstm at 0.01": {"model": "lstm", "learning_rate": 0.01},
    "mtl_cnn at 0.01": {"model": "mtl_cnn", "learning_rate": 0.01},
    "mtl_cnn with dropout 0.3": {"model": "mtl_cnn", "options": {"dropout": 0.3}},
}

RUNS: dict[str, dict] = {
    **{model: {"model": model} for model in ["mtl_rc", *MODELS]},
    **{f"windows {'-'.join(map(str, x))}": {"options": {"windows": x}} for x in WINDOWS},
    **{f"{count} domains": {"domains": count} for count in DOMAIN_COUNTS},
    **RETRIES,
}


def classifier(**settings) -> tfmodels.Classifier:
    [vectors] = (DATA / "glove").glob("*.txt")
    return tfmodels.Classifier(
        "text", "label", domain="domain", preset="paper", vectors=vectors, **settings
    )


def measure(name: str, seed: int, domains: int = 16, **settings) -> dict:
    train, test = corpus("fdu-mtl")
    chosen = list(dict.fromkeys([*WATCHED, *sorted(set(train["domain"]))]))[:domains]
    train, test = (x[x["domain"].isin(chosen) & (x["label"] != "")] for x in (train, test))
    out = SCRATCH / "fdu-mtl" / f"{name} {seed}.keras"
    trained = classifier(seed=seed, **settings).fit(train, out=out)
    out.unlink()
    predicted = trained.predict(test)["label_predicted"]
    return {
        "run": name,
        "seed": seed,
        "weights": trained.keras_model.count_params(),
        "best_epoch": best_epoch(trained.history.to_dict("records")),
        **scores(predicted),
        **(100 * (test["label"] == predicted)).groupby(test["domain"]).mean(),
    }


def epoch_seconds(model: str) -> float:
    """Of the second epoch, as the first includes tracing."""
    epoch, seconds = Trainer._epoch, []

    def timed(*args):
        start = time.perf_counter()
        result = epoch(*args)
        seconds.append(time.perf_counter() - start)
        return result

    with mock.patch.object(Trainer, "_epoch", timed):
        classifier(model=model, epochs=2).fit(corpus("fdu-mtl")[0].query("label != ''"))
    return seconds[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", nargs="+", choices=[*RUNS, "time"], default=[*RUNS, "time"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    flags = parser.parse_args()
    for seed in flags.seeds:
        for name in flags.runs:
            if name in RUNS and not recorded("paper_reviews", run=name, seed=seed):
                record("paper_reviews", [measure(name, seed, **RUNS[name])], ["run", "seed"])
    if "time" in flags.runs and not recorded("paper_epochs"):
        rows = [{"model": name, "seconds": epoch_seconds(name)} for name in ("mtl_rc", "stl_rc")]
        record("paper_epochs", rows, ["model"])


if __name__ == "__main__":
    main()
