"""The question banks, with one set of defaults, beside a linear model on character n-grams.

Geometry3K uses its own split. The others pool five runs, run k testing on `fold % 5 == k`.
BERT and VGG16 see each question once in all: test rows are scored by the trained model from its
frozen networks' outputs on, with features from the cache that training uses.
"""

import argparse
from dataclasses import dataclass

import keras
import numpy as np
import pandas as pd
from baselines import svm
from common import SCRATCH, question_bank, record
from sklearn.metrics import f1_score

import tfmodels
from tfmodels.data.pipeline import gather, sorted_batches
from tfmodels.data.reading import read_table
from tfmodels.data.rows import picture_digests, read_rows
from tfmodels.evaluation.confidence import calibration_error, reliability
from tfmodels.evaluation.predictions import prediction_frame
from tfmodels.layers import OnRows, WordPiece
from tfmodels.training.cache import FeatureCache
from tfmodels.training.precision import frozen_policy

CACHE = SCRATCH / "cache"
ENGLISH, CHINESE = "intfloat/e5-small-v2", "google-bert/bert-base-chinese"


@dataclass(frozen=True)
class Bank:
    text: list[str]
    levels: list[str]
    encoder: str
    image: str | None = "image"


BANKS = {
    "geometry3k": Bank(["question"], ["shape"], ENGLISH),
    "we-math": Bank(["question", "options"], ["area", "topic", "concept"], ENGLISH),
    "tal-scq5k": Bank(["question", "explanation"], ["module", "point"], CHINESE, image=None),
    "multi-physics": Bank(["stem", "answer", "explanation"], ["area", "chapter"], CHINESE),
}
CONFIGURATIONS = ["linear", "default", "encoder", "trained on stems", "text only"]


def runs(table: pd.DataFrame) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    """(training, test) rows. Validation rows come out of the former."""
    if "split" in table:
        tests = [table["split"] == "test"]
    else:
        tests = [table["fold"].astype(int) % 5 == k for k in range(5)]
    return [(table[~test], table[test]) for test in tests]


def predict_from_cache(classifier: tfmodels.Classifier, table: pd.DataFrame) -> pd.DataFrame:
    model, schema, source = (
        classifier.keras_model,
        classifier.schema,
        read_table(table, image_root=classifier.image_root),
    )
    rows, policy = read_rows(source, schema), frozen_policy("auto")
    taps, inputs = dict(model.input), {"text": np.array(rows.texts, object)}
    for layer in model.layers:
        if isinstance(layer, OnRows):
            digests = picture_digests(source, schema.image, rows.pictures)
            taps["picture"], inputs["image"] = layer.output, np.array(digests, object)
            inputs["picture"] = FeatureCache(CACHE, layer.model, policy).of_pictures(
                digests, lambda row: tfmodels.read_picture(rows.pictures[row])
            )
        if isinstance(layer, WordPiece):
            bert, tokens = model.get_layer("bert"), layer(inputs["text"]).numpy()
            taps["states"] = bert._inbound_nodes[-1].output_tensors[0]
            cache = FeatureCache(CACHE, bert, policy)
            inputs["states"] = cache.of_tokens([ids[ids > 0] for ids in tokens])
    if len(taps) == 1:
        return classifier.predict(table)
    rest = keras.Model(taps, model.output)
    batches = sorted_batches(np.zeros(len(rows)), 64)
    outputs = [rest(gather(inputs, batch)) for batch in batches]
    found = {name: np.concatenate([each[name] for each in outputs]) for name in model.output}
    return prediction_frame(schema, found, {}).set_axis(table.index)


def answers(name: str, configuration: str, train: pd.DataFrame, test: pd.DataFrame, root) -> dict:
    """The predicted levels, for each way of asking the trained model."""
    bank = BANKS[name]
    if configuration == "linear":
        seen, new = (rows[bank.text].agg(" ".join, axis=1) for rows in (train, test))
        leaves = svm("characters").fit(seen, train[bank.levels[-1]]).predict(new)
        return {"linear": pd.DataFrame({f"{bank.levels[-1]}_predicted": leaves}, test.index)}

    classifier = tfmodels.Classifier(
        text=bank.text[:1] if configuration == "trained on stems" else bank.text,
        hierarchy=bank.levels,
        image=None if configuration == "text only" else bank.image,
        image_root=root,
        encoder=bank.encoder if configuration == "encoder" else None,
    ).fit(train, cache_dir=CACHE)
    questions = {configuration: test}
    if configuration == "default" and bank.image:
        questions["default, pictures withheld"] = test.assign(**{bank.image: ""})
    if configuration == "default" and name == "multi-physics":
        questions["default, given stems"] = test.drop(columns=bank.text[1:])
    return {how: predict_from_cache(classifier, rows) for how, rows in questions.items()}


def measure(name: str, configuration: str) -> None:
    levels = BANKS[name].levels
    table, root = question_bank(name)
    table = table[table[levels[-1]] != ""]
    real_paths = set(table[levels].itertuples(index=False, name=None))
    found = [answers(name, configuration, *run, root) for run in runs(table)]

    results = []
    for how in found[0]:
        predicted = pd.concat(run[how] for run in found)
        truth, leaves = table.loc[predicted.index, levels[-1]], predicted[f"{levels[-1]}_predicted"]
        paths = predicted.filter(like="_predicted").itertuples(index=False, name=None)
        confidence = predicted.get(f"{levels[-1]}_confidence")
        bins = None if confidence is None else reliability(confidence, truth == leaves)
        results.append(
            {
                "bank": name,
                "model": how,
                "rows": len(truth),
                "accuracy": 100 * (truth == leaves).mean(),
                "macro_f1": 100 * f1_score(truth, leaves, average="macro"),
                "impossible_pairs": sum(len(p) > 1 and p not in real_paths for p in paths),
                "calibration_error": None if bins is None else 100 * calibration_error(bins),
            }
        )
    record("exams", results, ["bank", "model"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--banks", nargs="+", choices=BANKS, default=list(BANKS))
    parser.add_argument("--models", nargs="+", choices=CONFIGURATIONS, default=CONFIGURATIONS)
    flags = parser.parse_args()
    for configuration in flags.models:
        for name in flags.banks:
            if configuration == "text only" and BANKS[name].image is None:
                continue
            if configuration != "trained on stems" or name == "multi-physics":
                measure(name, configuration)


if __name__ == "__main__":
    main()
