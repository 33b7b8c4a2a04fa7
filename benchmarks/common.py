"""The corpora as tables, and where results go."""

import functools
import os
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd

from tfmodels.data.corpora import write_corpus

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.setdefault("TFMODELS_DATA", str(ROOT.parent / "shared" / "data")))
SCRATCH = ROOT / "scratch"
RESULTS = ROOT / "benchmarks" / "results"


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@functools.cache
def corpus(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The training and test tables of `tfmodels corpus NAME`."""
    if not (SCRATCH / name / "test.csv").exists():
        write_corpus(name, SCRATCH / name)
    return read(SCRATCH / name / "train.csv"), read(SCRATCH / name / "test.csv")


def question_bank(name: str) -> tuple[pd.DataFrame, Path]:
    """A whole question bank, and the folder that its picture paths start from."""
    if name == "multi-physics":
        return pd.concat(corpus(name), ignore_index=True), SCRATCH / name
    return read(DATA / name / "questions.csv"), DATA / name


def run_tfmodels(arguments: str, folder: Path) -> tuple[float, float]:
    """The seconds and the peak gigabytes of a command that writes nothing to standard output."""
    # A child's peak starts from its parent's size, so a small process stands between.
    between = (
        "import resource, subprocess, sys; subprocess.check_call(sys.argv[1:]); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", between, sys.executable, "-m", "tfmodels", *arguments.split()]
    start = time.perf_counter()
    kilobytes = int(subprocess.check_output(command, cwd=folder))
    return time.perf_counter() - start, kilobytes * 1024 / 1e9


def record(name: str, rows: list[dict], key: list[str]) -> None:
    """Write rows to `results/NAME.csv`, in place of earlier ones with the same `key`."""
    RESULTS.mkdir(exist_ok=True)
    path, new = RESULTS / f"{name}.csv", pd.DataFrame(rows).round(2)
    print(new.to_string(index=False), flush=True)
    earlier = [pd.read_csv(path)] if path.exists() else []
    table = pd.concat([*earlier, new]).drop_duplicates(key, keep="last")
    table.sort_values(key).to_csv(path, index=False)


def recorded(name: str, **key: object) -> bool:
    """Whether `results/NAME.csv` has a row with these values."""
    path = RESULTS / f"{name}.csv"
    rows = pd.read_csv(path).to_dict("records") if path.exists() else []
    return any(key.items() <= row.items() for row in rows)
