"""The second paper's experiments on three question banks, under the `paper` preset.

Run k has seed k. It tests on fold k and validates on the next, or uses Geometry3K's own split.
Models with an encoder are slow, and have run 0 only.
Finished runs are skipped, so the command can be stopped at will.
"""

import argparse

import pandas as pd
from common import question_bank, record, recorded
from exams import BANKS, CACHE, predict_from_cache
from sklearn.metrics import f1_score, precision_recall_fscore_support

import tfmodels
from tfmodels.training.network import best_epoch

LEVELS = {
    "geometry3k": ["shape"],
    "we-math": ["topic", "concept"],
    "multi-physics": ["area", "chapter"],
}
FUSION = {"model": "coattention", "image": "image"}
MODELS: dict[str, dict] = {
    "textcnn": {"model": "textcnn"},
    "bilstm": {"model": "bilstm"},
    "fasttext": {"model": "fasttext"},
    "fusion": FUSION,
    "no co-attention": FUSION | {"options": {"coattention": False}},
    "no fusion gate": FUSION | {"options": {"fusion_gate": False}},
    "no filter gate": FUSION | {"options": {"filter_gate": False}},
    "bert": {"model": "bert", "encoder": True},
    "bert + textcnn": {"model": "textcnn", "encoder": True},
    "bert + fusion": FUSION | {"encoder": True},
    "fine-tuned bert": {"model": "bert", "encoder": True, "fine_tune": True},
}
KEY = ["bank", "level", "model", "run"]


def split(table: pd.DataFrame, run: int) -> list[pd.DataFrame]:
    if "split" in table:
        part = table["split"]
    else:
        part = table["fold"].astype(int).map({run: "test", run + 1: "validation"}).fillna("train")
    return [table[part == name] for name in ("train", "validation", "test")]


def measure(bank: str, level: str, model: str, run: int) -> None:
    table, root = question_bank(bank)
    train, validation, test = split(table[table[LEVELS[bank][-1]] != ""], run)
    settings = dict(MODELS[model])
    if "encoder" in settings:
        settings["encoder"] = BANKS[bank].encoder
    classifier = tfmodels.Classifier(
        BANKS[bank].text, level, image_root=root, preset="paper", seed=run, **settings
    ).fit(train, validation=validation, cache_dir=CACHE)
    answer = tfmodels.Classifier.predict if classifier.fine_tune else predict_from_cache
    truth, predicted = test[level], answer(classifier, test)[f"{level}_predicted"]

    *macro, _ = precision_recall_fscore_support(truth, predicted, average="macro", zero_division=0)
    sizes = train[level].value_counts().reindex(sorted(set(truth)), fill_value=0)
    each_class = 100 * pd.Series(
        f1_score(truth, predicted, labels=sizes.index, average=None), sizes.index
    )
    rare = sizes.rank(method="first") <= len(sizes) / 2
    key = dict(zip(KEY, (bank, level, model, run), strict=True))
    if bank == "geometry3k" and model in ("textcnn", "fusion"):
        rows = [key | {"label": x, "rows": sizes[x], "f1": each_class[x]} for x in sizes.index]
        record("paper_classes", rows, [*KEY, "label"])
    figures = {
        "accuracy": 100 * (truth == predicted).mean(),
        **{name: 100 * x for name, x in zip(("precision", "recall", "f1"), macro, strict=True)},
        "rare_f1": each_class[rare].mean(),
        "common_f1": each_class[~rare].mean(),
        "weights": classifier.keras_model.get_layer("network").count_params(),
        "best_epoch": best_epoch(classifier.history.to_dict("records")),
    }
    record("paper_exams", [key | figures], KEY)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--banks", nargs="+", choices=LEVELS, default=list(LEVELS))
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--runs", nargs="+", type=int, default=[0, 1, 2])
    flags = parser.parse_args()
    for run in flags.runs:
        for model in flags.models:
            for bank in flags.banks:
                if "encoder" in MODELS[model] and run > 0:
                    continue
                if "fine_tune" in MODELS[model] and bank != "geometry3k":
                    continue
                for level in LEVELS[bank]:
                    if not recorded("paper_exams", bank=bank, level=level, model=model, run=run):
                        measure(bank, level, model, run)


if __name__ == "__main__":
    main()
