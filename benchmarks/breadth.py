"""Seconds for every feature, through each interface, on tables of many shapes.

Short rows are runs of twelve words from FDU-MTL's reviews; only their speed means anything.
The network trains for one epoch. Python's figures are warm, and a command's include its start.
"""

import argparse
import copy
import functools
import statistics
import time
import zlib
from collections.abc import Callable

import keras
import numpy as np
import pandas as pd
import tensorflow as tf
from common import SCRATCH, corpus, question_bank, record, run_tfmodels

import tfmodels

FOLDER = SCRATCH / "breadth"
MOST_AUDITED = 500_000  # rows times labels


def short(rows: int, domains: int = 2, classes: int = 2) -> pd.DataFrame:
    generator = np.random.default_rng(0)
    reviews = corpus("fdu-mtl")[0].query("label != ''")
    words = [text.split() for text in reviews["text"]]
    lengths = np.array([len(each) for each in words])
    chosen = generator.choice(len(words), rows, p=lengths / lengths.sum())
    starts = generator.integers(np.maximum(lengths[chosen] - 11, 1))
    runs = [words[row][start : start + 12] for row, start in zip(chosen, starts, strict=True)]
    labels = reviews["label"].to_numpy()[chosen]
    if classes > 2:
        labels = [f"class {zlib.crc32(max(run, key=len).encode()) % classes}" for run in runs]
    domain = [f"domain {row % domains}" for row in chosen]
    return pd.DataFrame({"text": map(" ".join, runs), "label": labels, "domain": domain})


def long(rows: int) -> pd.DataFrame:
    return corpus("fdu-mtl")[0].query("label != '' and text.str.len() > 1500")[:rows]


def questions(bank: str, text: str, label: str, rows: int, pictures: bool) -> pd.DataFrame:
    table, root = question_bank(bank)
    table = table[table[label] != ""].sample(rows, random_state=0)
    chosen = pd.DataFrame({"text": table[text], "label": table[label], "domain": "all"})
    return chosen.assign(image=f"{root}/" + table["image"]) if pictures else chosen


TABLES: dict[str, Callable[[], pd.DataFrame]] = {
    "1,000 short": lambda: short(1_000),
    "1,000 long": lambda: long(1_000),
    "1,000 Chinese": lambda: questions("multi-physics", "stem", "chapter", 1_000, False),
    "200 with pictures": lambda: questions("geometry3k", "question", "shape", 200, True),
    "25,000 short": lambda: short(25_000),
    "25,000 short, 200 domains": lambda: short(25_000, domains=200),
    "25,000 short, 1,000 classes": lambda: short(25_000, classes=1_000),
    "250,000 short": lambda: short(250_000),
    "1,000,000 short": lambda: short(1_000_000),
}


def seconds(run: Callable, *args, **keywords) -> float:
    start = time.perf_counter()
    run(*args, **keywords)
    return time.perf_counter() - start


def by_command(table: pd.DataFrame) -> dict:
    table.to_csv(FOLDER / "table.csv", index=False)
    roles = " ".join(f"--{column} {column}" for column in table)
    figures = {}
    for command in [
        f"train table.csv {roles} --epochs 1 --out model.keras",
        "predict model.keras table.csv --out tagged.csv",
    ]:
        name = f"{command.split()[0]}_command"
        figures[name], figures[f"{name}_gb"] = run_tfmodels(command, FOLDER)
    return figures


def in_python(table: pd.DataFrame) -> dict:
    path, cells = FOLDER / "model.keras", len(table) * table["label"].nunique()
    classifier = tfmodels.load(path)
    classifier.predict(table[:2])
    figures = {
        "load": seconds(tfmodels.load, path),
        "save": seconds(classifier.save, FOLDER / "copy.keras"),
        "predict": seconds(classifier.predict, table),
        "evaluate": seconds(classifier.evaluate, table),
        "explain_10": seconds(classifier.explain, table[:10]),
        "extend_100": seconds(copy.copy(classifier).extend, table[:100].assign(domain="new")),
        "audit": seconds(classifier.audit, table) if cells <= MOST_AUDITED else None,
    }
    rows = [table[at : at + 1] for at in range(40)]
    figures["one_row_ms"] = 1e3 * statistics.mean(seconds(classifier.predict, x) for x in rows)

    model = keras.models.load_model(path)
    inputs = {name: tf.constant(list(table[name])) for name in model.input}
    if "image" in inputs:
        inputs["image"] = tf.constant([tfmodels.read_picture(x) for x in table["image"]])
    predict = functools.partial(model.predict, batch_size=256, verbose=0)
    predict({name: values[:2] for name, values in inputs.items()})
    return figures | {"keras_predict": seconds(predict, inputs)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name in parser.parse_args().tables:
        table = TABLES[name]()
        figures = by_command(table) | (in_python(table) if len(table) < 1_000_000 else {})
        record("breadth", [{"rows": len(table), "table": name, **figures}], ["rows", "table"])


if __name__ == "__main__":
    main()
