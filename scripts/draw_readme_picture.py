"""Draw docs/report.png: the report on FDU-MTL of the model that benchmarks/fdu_mtl.py has left."""

from pathlib import Path

import tfmodels

ROOT = Path(__file__).parent.parent

if __name__ == "__main__":
    folder = ROOT / "scratch" / "fdu-mtl"
    report = tfmodels.load(folder / "default.keras").evaluate(folder / "test.csv")
    print(report)
    report["label"].plot().savefig(ROOT / "docs" / "report.png")
