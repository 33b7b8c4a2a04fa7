"""Where a training step of `speed.py` spends its time, by kind of operation, on one thread."""

import re
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import tensorflow as tf
from common import record
from speed import our_epoch
from tensorflow.tsl.profiler.protobuf.xplane_pb2 import XSpace

STEPS = 100
KINDS = {
    "BlockLSTMV2": "the LSTM, forwards",
    "MatMul": "the LSTM's backward products",
    "Conv2D": "convolutions, forwards",
    "SparseTensorDenseMatMul": "convolutions, backwards",
}


def main() -> None:
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    epoch = our_epoch("train")
    run = partial(epoch.func, epoch.args[0].take(STEPS), **epoch.keywords)
    run()
    with tempfile.TemporaryDirectory() as folder:
        with tf.profiler.experimental.Profile(folder):
            run()
        trace = XSpace.FromString(next(Path(folder).rglob("*.xplane.pb")).read_bytes())

    picoseconds: Counter[str] = Counter()
    for plane in trace.planes:
        for event in (event for line in plane.lines for event in line.events):
            if kind := re.search(r"[^:]:(\w+)$", plane.event_metadata[event.metadata_id].name):
                picoseconds[KINDS.get(kind[1], "copies and the rest")] += event.duration_ps
    rows = [{"part": part, "ms": total / STEPS / 1e9} for part, total in picoseconds.items()]
    record("step_profile", rows, ["part"])


if __name__ == "__main__":
    main()
