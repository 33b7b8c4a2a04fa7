"""`audit`: flip 5% of FDU-MTL's training labels, and see how many head its list."""

import time

from common import corpus, record

import tfmodels


def main() -> None:
    table = corpus("fdu-mtl")[0].query("label != ''").copy()
    flipped = table.sample(frac=0.05, random_state=0).index
    opposite = {"positive": "negative", "negative": "positive"}
    table.loc[flipped, "label"] = table.loc[flipped, "label"].map(opposite)

    start = time.perf_counter()
    found = tfmodels.Classifier("text", "label", domain="domain").audit(table)
    row = {"flipped": len(flipped), "seconds": time.perf_counter() - start}
    row["share_of_top"] = 100 * found["row"][: len(flipped)].isin(flipped).mean()
    record("wrong_labels", [row], ["flipped"])


if __name__ == "__main__":
    main()
