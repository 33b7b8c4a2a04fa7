"""The tables and the plot of docs/papers.md, from what the papers' experiments recorded."""

import re

import pandas as pd
from common import RESULTS, ROOT
from matplotlib.figure import Figure
from paper_exams import LEVELS, MODELS
from paper_reviews import DOMAIN_COUNTS, RETRIES, RUNS, WATCHED

PAGE = ROOT / "docs" / "papers.md"
PRINTED = {
    "lstm": 81.2,
    "textcnn": 80.1,
    "stl_rc": 83.6,
    "mtl_dnn": 84.3,
    "mtl_cnn": 84.5,
    "fs_mtl": 84.7,
    "asp_mtl": 86.1,
    "ic_mtl": 87.3,
    "mtl_rc": 90.1,
}
PRINTED_WINDOWS = {"windows 1": -1.5, "windows 2": -0.6, "windows 3": -0.9}
EXAM_TASKS = [f"{bank} {level}" for bank, levels in LEVELS.items() for level in levels]


def results(name: str) -> pd.DataFrame:
    return pd.read_csv(RESULTS / f"{name}.csv")


def review_tables(runs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    models, windows = runs.reindex(PRINTED), runs.reindex([x for x in RUNS if "windows" in x])
    return {
        "reviews": pd.DataFrame(
            {
                "printed": PRINTED,
                "here": models["accuracy"],
                "difference": models["accuracy"] - pd.Series(PRINTED),
                "unseen": models["unseen_accuracy"],
                "best epoch": models["best_epoch"].map("{:.0f}".format, na_action="ignore"),
                "million weights": models["weights"] / 1e6,
            },
            models.index,
        ).rename_axis("model"),
        "retries": runs.reindex(RETRIES)[["accuracy"]],
        "domains": models.loc[:, "MR":].T.rename_axis("domain"),
        "epochs": results("paper_epochs").set_index("model"),
        "windows": pd.DataFrame(
            {
                "accuracy": windows["accuracy"],
                "less that of 1-2-3": windows["accuracy"] - runs["accuracy"]["mtl_rc"],
                "printed": pd.Series(PRINTED_WINDOWS),
            },
            windows.index,
        ).rename_axis("run"),
    }


def exam_tables() -> dict[str, pd.DataFrame]:
    runs = results("paper_exams").assign(task=lambda x: x["bank"] + " " + x["level"])
    runs = runs.set_index(["model", "task", "run"]).sort_index()
    quick = [name for name, settings in MODELS.items() if "encoder" not in settings]
    # Runs test on different rows, so means are over those that every quick model has.
    whole = runs["f1"].unstack("model")[quick].dropna().index
    repeated = runs[runs.index.droplevel("model").isin(whole)]

    def by_task(values: pd.Series) -> pd.Series:
        means = values.groupby("task").mean().reindex(EXAM_TASKS)
        return pd.concat([means, pd.Series({"mean": means.mean(skipna=False)})])

    def scores(chosen: pd.DataFrame, models: list[str]) -> pd.DataFrame:
        accuracy, f1 = (
            pd.DataFrame({x: by_task(chosen.loc[x, figure]) for x in models}).T.map(_decimal)
            for figure in ("accuracy", "f1")
        )
        return (accuracy + ", " + f1).rename_axis("model")

    def gain(figure: str, model: str) -> pd.Series:
        gains = repeated.loc["fusion", figure] - repeated.loc[model, figure]
        error = (gains.groupby("task").sem() ** 2).sum(skipna=False) ** 0.5 / len(EXAM_TASKS)
        return pd.concat([by_task(gains), pd.Series({"its standard error": error})])

    gains = {
        "textcnn, accuracy": gain("accuracy", "textcnn"),
        "textcnn, macro-F1": gain("f1", "textcnn"),
        "textcnn, F1 of the rarer half of the classes": gain("rare_f1", "textcnn"),
        "textcnn, F1 of the commoner half": gain("common_f1", "textcnn"),
        **{f"{x}, accuracy": gain("accuracy", x) for x in quick if x.startswith("no ")},
    }
    first = runs.query("run == 0")
    weights = first["weights"].xs(EXAM_TASKS[0], level="task").droplevel("run") / 1e6
    with_encoders = [x for x in MODELS if x in ("textcnn", "fusion") or x not in quick]
    sized = {"million weights": weights}
    return {
        "exams": scores(repeated, quick).assign(**sized),
        "gains": pd.DataFrame(gains).T.rename_axis("fusion less"),
        "encoders": scores(first, [x for x in with_encoders if x in weights]).assign(**sized),
    }


def _decimal(value: float) -> str | None:
    return None if pd.isna(value) else f"{value:z.1f}"


def plot(runs: pd.DataFrame) -> Figure:
    figure = Figure((10, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    counts = {"stl_rc": 1, **{f"{x} domains": x for x in DOMAIN_COUNTS}, "mtl_rc": 16}
    runs.reindex(counts).rename(counts)[WATCHED].plot(ax=left, marker="o")
    left.set(title="FDU-MTL", xlabel="domains", ylabel="accuracy", xticks=list(counts.values()))

    classes = results("paper_classes").pivot_table("f1", ["rows", "label"], "model")
    classes.index = [f"{label} ({rows})" for rows, label in classes.index]
    classes[["textcnn", "fusion"]].plot.barh(ax=right)
    right.set(title="Geometry3K", xlabel="F1", ylabel="class (training rows)")
    right.legend(loc="lower right", ncols=2, frameon=False)
    return figure


def markdown(table: pd.DataFrame) -> str:
    cells = table.map(lambda x: x if isinstance(x, str) else _decimal(x), na_action="ignore")
    cells = cells.astype(object).fillna("").reset_index()
    lines = [cells.columns, ["---"] * cells.shape[1], *cells.to_numpy()]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def main() -> None:
    runs = results("paper_reviews").groupby("run").mean()
    tables = review_tables(runs) | exam_tables()
    marked = re.compile(r"(<!-- table: (\w+) -->\n\n)(\|.*\n)*")
    page = marked.sub(lambda found: found[1] + markdown(tables[found[2]]), PAGE.read_text("utf-8"))
    PAGE.write_text(page, "utf-8")
    plot(runs).savefig(PAGE.with_suffix(".png"), dpi=90)


if __name__ == "__main__":
    main()
