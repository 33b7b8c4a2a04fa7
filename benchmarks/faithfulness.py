"""`explain`: leave out a review's top words together, or as many random ones, and predict again.

It uses 300 test reviews, and the default model that fdu_mtl.py has left.
"""

import time

import numpy as np
from common import SCRATCH, corpus, record

import tfmodels
from tfmodels.evaluation.explanation import leave_out


def main() -> None:
    classifier = tfmodels.load(SCRATCH / "fdu-mtl" / "default.keras")
    table, start = corpus("fdu-mtl")[1].sample(300, random_state=0), time.perf_counter()
    words = classifier.explain(table).words
    rate = len(table) / (time.perf_counter() - start)
    first = words.groupby("row").first().loc[table.index]

    results = []
    for name, order in [("top", words), ("random", words.sample(frac=1, random_state=0))]:
        for count in (1, 3, 5):
            chosen = order.groupby("row").head(count).groupby("row")["word"].agg(set)
            shorter = table.assign(
                text=list(map(leave_out, table["text"], chosen[table.index], strict=True))
            )
            found = classifier.predict_proba(shorter)["label"]
            left = found.to_numpy()[
                np.arange(len(table)), found.columns.get_indexer(first["predicted"])
            ]
            fall, flipped = 100 * (first["probability"] - left).mean(), 100 * (left < 0.5).mean()
            results.append(
                {
                    "words": name,
                    "count": count,
                    "fall": fall,
                    "flipped": flipped,
                    "rows_a_second": rate,
                }
            )
    record("faithfulness", results, ["words", "count"])


if __name__ == "__main__":
    main()
