"""Training and prediction beside stock Keras, PyTorch, transformers and fastText, in one run.

Each contender has the machine and a process to itself, and its time is the best of three.
Prediction starts from raw text, and uses the models that `fdu_mtl.py` leaves in `scratch`.
"""

import argparse
import dataclasses
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import pandas as pd
import peers
from common import SCRATCH, corpus, record

import tfmodels

NETWORKS = {
    "stock Keras": peers.stock_keras,
    "PyTorch, float32": partial(peers.pytorch, bfloat16=False),
    "PyTorch, bfloat16": partial(peers.pytorch, bfloat16=True),
}
TOKENS = {"train": 300, "predict": 512, "encoder": 256}
BATCH, PREDICTION_BATCH = 16, 128

# From a job to a function that does it once, and may return the predicted labels.
type Contender = Callable[[str], Callable]


def rows_of(job: str) -> pd.DataFrame:
    train, test = corpus("fdu-mtl")
    if job == "train":
        return train.query("label != ''").sample(8000, random_state=0)
    unseen = test[~test["text"].isin(train.query("label != ''")["text"])]
    return unseen.sample(500, random_state=0) if job == "encoder" else unseen


def peer_network(name: str, job: str) -> Callable:
    rows, tokenizer = rows_of(job), peers.Tokenizer(rows_of("train"))
    train, predict = NETWORKS[name](len(tokenizer.ids) + 2, len(tokenizer.domains))
    if job == "train":
        return partial(train, tokenizer.batches(rows, BATCH, TOKENS[job]))
    return lambda: predict(tokenizer.batches(rows, PREDICTION_BATCH, TOKENS[job]))


def peer_encoder(bfloat16: bool, job: str) -> Callable:
    encode = peers.transformers_encoder("intfloat/e5-small-v2", bfloat16)
    return partial(encode, list(rows_of(job)["text"]))


def peer_fasttext(job: str) -> Callable:
    import fasttext

    rows, path = rows_of(job), SCRATCH / "fasttext.txt"
    seen = rows if job == "train" else corpus("fdu-mtl")[0].query("label != ''")
    seen = seen.sample(frac=1, random_state=0)
    path.write_text("".join("__label__" + seen["label"] + " " + seen["text"] + "\n"), "utf-8")
    train = partial(fasttext.train_supervised, str(path), wordNgrams=2, lr=0.5, thread=2, verbose=0)
    if job == "train":
        return partial(train, epoch=1)
    model, texts = train(epoch=25), list(rows["text"])
    return lambda: pd.Series([x[0].removeprefix("__label__") for x in model.predict(texts)[0]])


def our_epoch(job: str) -> Callable:
    from tfmodels.training import compile_network, prepare

    rows = rows_of(job)
    schema = tfmodels.infer_schema(rows, "text", "label", domain="domain")
    prepared = prepare(rows, schema, TOKENS[job])
    network = tfmodels.models.mtl_rc(schema, prepared.text)
    compile_network(network, schema)
    return partial(network.fit, prepared.dataset(rows, BATCH), shuffle=False, verbose=0)


def our_answers(job: str, precision: str = "float32", exits: bool = True) -> Callable:
    from tfmodels.assemble import assemble, take_apart
    from tfmodels.serving import Trained

    path = SCRATCH / "fdu-mtl" / ("frozen.keras" if job == "encoder" else "default.keras")
    classifier, rows = tfmodels.load(path, precision=precision), rows_of(job)
    if not exits:
        parts = take_apart(classifier.keras_model)
        blends = [dataclasses.replace(blend, quick_weights=()) for blend in parts.blends]
        whole = assemble(dataclasses.replace(parts, blends=blends), classifier.info().facts)
        classifier._trained = Trained(whole)
    return lambda: classifier.predict(rows)["label_predicted"]


def our_network(job: str) -> Callable:
    return partial(tfmodels.load(SCRATCH / "fdu-mtl" / "default.keras").embed, rows_of(job))


PEERS = {name: partial(peer_network, name) for name in NETWORKS} | {"fastText": peer_fasttext}
JOBS: dict[str, dict[str, Contender]] = {
    "train": {"tfmodels": our_epoch, **PEERS},
    "predict": {
        "tfmodels": our_answers,
        "tfmodels, no early exit": partial(our_answers, exits=False),
        "tfmodels, network alone": our_network,
        **PEERS,
    },
    "encoder": {
        "tfmodels": our_answers,
        "tfmodels, precision auto": partial(our_answers, precision="auto"),
        "transformers, float32": partial(peer_encoder, False),
        "transformers, bfloat16": partial(peer_encoder, True),
    },
}


def measure(job: str, name: str) -> dict:
    run, seconds = JOBS[job][name](job), []
    for _ in range(3):
        start = time.perf_counter()
        result = run()
        seconds.append(time.perf_counter() - start)
    rows, accuracy = rows_of(job), None
    if isinstance(result, pd.Series):
        accuracy = 100 * (rows["label"] == result.to_numpy()).mean()
    tokens = sum(len(peers.WORD.findall(text)[: TOKENS[job]]) for text in rows["text"])
    return {
        "job": job,
        "contender": name,
        "seconds": min(seconds),
        "tokens_a_second": round(tokens / min(seconds), -3),
        "peak_gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
        "accuracy": accuracy,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--no-bfloat16", action="store_true", help="for a processor without it")
    flags = parser.parse_args()
    for job in flags.jobs:
        names = [name for name in JOBS[job] if not (flags.no_bfloat16 and "bfloat16" in name)]
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            rows = list(pool.map(partial(measure, job), names))
        ratios = [row | {"ratio": row["seconds"] / rows[0]["seconds"]} for row in rows]
        record("speed", ratios, ["job", "contender"])


if __name__ == "__main__":
    main()
