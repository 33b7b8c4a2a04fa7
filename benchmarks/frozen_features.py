"""Ten epochs on Geometry3K with VGG16's features cached, against running VGG16 every epoch.

Ours is the whole `train` command, from an empty cache. The other side is a lower bound: ten times
one measured pass of VGG16 over the rows' pictures, in the same precision, and nothing else.
"""

import time

import tensorflow as tf
from common import SCRATCH, question_bank, record, run_tfmodels

import tfmodels
from tfmodels.pretrained.vgg16 import load_vgg16
from tfmodels.training.precision import computing_in, frozen_policy


def main() -> None:
    table, root = question_bank("geometry3k")
    table = table[table["shape"] != ""]
    for split in ("train", "validation"):
        table[table["split"] == split].to_csv(SCRATCH / f"geometry-{split}.csv", index=False)
    flags = f"--text question --label shape --image image --image-root {root} --epochs 10"
    tables = "geometry-train.csv --validation geometry-validation.csv"
    seconds, peak = run_tfmodels(f"train {tables} {flags} --out geometry.keras", SCRATCH)

    pictures = [tfmodels.read_picture(x, root) for x in table.query("split != 'test'")["image"]]
    vgg16 = load_vgg16()
    with computing_in(frozen_policy("auto"), vgg16):
        vgg16.predict(tf.constant(pictures[:16]), batch_size=8, verbose=0)
        start = time.perf_counter()
        vgg16.predict(tf.constant(pictures), batch_size=8, verbose=0)
        one_pass = time.perf_counter() - start
    row = {"bank": "geometry3k", "cached_seconds": seconds, "peak_gb": peak, "vgg16_pass": one_pass}
    record("frozen_features", [row | {"ratio": 10 * one_pass / seconds}], ["bank"])


if __name__ == "__main__":
    main()
