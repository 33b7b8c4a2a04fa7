"""The result of `evaluate`: as data, as text, and as a notebook shows it."""

import html
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tfmodels.data.cells import label_key
from tfmodels.data.labels import Answers
from tfmodels.errors import listing
from tfmodels.evaluation import metrics
from tfmodels.evaluation.predictions import Choices
from tfmodels.schema import Label, Schema, Task


@dataclass(frozen=True)
class TaskReport:
    """One label column's scores, as fractions.

    Attributes:
        overall: Accuracy and macro precision, recall and F1 over all labelled rows.
        domains: The same for each domain; empty for a model without domains.
        classes: Precision, recall and F1 of each label.
        class_sizes: Macro-F1 of the classes with few training rows, and with many.
        unseen: True labels that training never saw. Their rows count as errors.
    """

    overall: dict[str, float]
    domains: pd.DataFrame
    classes: pd.DataFrame
    class_sizes: pd.DataFrame
    unseen: tuple[Label, ...]

    @property
    def domain_mean(self) -> dict[str, float]:
        """Each score's mean over domains, in which a small domain counts as much as a large one."""
        return self.domains.drop(columns="rows", errors="ignore").mean().to_dict()

    def to_dict(self) -> dict[str, Any]:
        by_domain = {"domain_mean": self.domain_mean, "domains": self.domains.to_dict("index")}
        return {
            **self.overall,
            **(by_domain if len(self.domains) else {}),
            "classes": self.classes.reset_index().to_dict("records"),
            "class_sizes": self.class_sizes.to_dict("index"),
            "unseen_labels": list(self.unseen),
        }

    def tables(self) -> Iterator[pd.DataFrame]:
        """What is shown, in per cent."""
        lines = [*self.domains.to_dict("index").items()]
        if len(lines) > 1:
            lines.append(("mean over domains", self.domain_mean))
        names, scores = zip(*lines, ("overall", self.overall), strict=True)
        yield _formatted(pd.DataFrame(scores, index=names, columns=list(self.overall)))
        if len(self.class_sizes) > 1:
            yield _formatted(self.class_sizes).rename_axis(index=None, columns="training rows")

    def notes(self) -> Iterator[str]:
        if self.unseen:
            yield f"Never seen in training, and counted as errors: {listing(self.unseen)}."


class Report(Mapping[str, TaskReport]):
    """A `TaskReport` for each label column that the table has labels in."""

    def __init__(self, tasks: Mapping[str, TaskReport]) -> None:
        self._tasks = dict(tasks)

    def __getitem__(self, name: str) -> TaskReport:
        return self._tasks[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tasks)

    def __len__(self) -> int:
        return len(self._tasks)

    def to_dict(self) -> dict[str, Any]:
        return {name: task.to_dict() for name, task in self.items()}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), ensure_ascii=False, indent=2)

    def __repr__(self) -> str:
        blocks = []
        with pd.option_context("display.unicode.east_asian_width", True):
            for name, task in self.items():
                tables = "\n\n".join(table.to_string() for table in task.tables())
                blocks.append("\n".join([name, tables, *task.notes()]))
        return "\n\n".join(blocks)

    def _repr_html_(self) -> str:
        blocks = []
        for name, task in self.items():
            blocks.append(f"<h4>{html.escape(name)}</h4>")
            blocks += [table.to_html(border=0) for table in task.tables()]
            blocks += [f"<p>{html.escape(note)}</p>" for note in task.notes()]
        # These classes stop a notebook from reading the `$` in a label as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'


def make_report(
    schema: Schema,
    answers: Mapping[str, Answers],
    choices: Mapping[str, Choices],
    domains: Sequence[Label] | None,
) -> Report:
    """`domains` holds each row's domain as the table names it, if the table has that column."""
    names = None
    if domains is not None:
        spellings = {label_key(name): name for name in schema.domains} | {"": "(no domain)"}
        names = np.array([spellings.setdefault(label_key(x), str(x)) for x in domains], object)
    reports = {}
    for task in schema.tasks:
        truth = answers[task.name]
        scored = truth.labelled
        if not task.multi_label:  # a childless node's nameless child is not a label
            scored = scored & ~np.isin(truth.targets, np.flatnonzero(pd.isna(list(task.labels))))
        if scored.any():
            reports[task.name] = _task_report(
                schema,
                task,
                truth[scored],
                choices[task.name].chosen[scored],
                None if names is None else names[scored],
            )
    return Report(reports)


def _task_report(
    schema: Schema, task: Task, answers: Answers, chosen: np.ndarray, domains: np.ndarray | None
) -> TaskReport:
    truth, extra = answers.targets, len(answers.unseen)
    count = len(task.labels) + extra
    if task.multi_label:
        chosen = np.pad(chosen, [(0, 0), (0, extra)])

    groups = {} if domains is None else pd.Series(domains).groupby(domains).indices
    by_domain = {name: metrics.summary(truth[at], chosen[at], count) for name, at in groups.items()}

    classes = metrics.class_scores(truth, chosen, count).drop(columns=["predicted", "right"])
    training_rows = np.pad(task.counts, (0, extra))[classes.index]
    names = [
        path[0] if len(path) == 1 else " > ".join(str(x) for x in path if x is not None)
        for path in schema.paths(task)
    ]
    labels = np.array([*names, *answers.unseen], object)[classes.index]
    classes = classes.assign(training_rows=training_rows).set_axis(pd.Index(labels, name="label"))
    return TaskReport(
        overall=metrics.summary(truth, chosen, count),
        domains=pd.DataFrame.from_dict(by_domain, "index"),
        classes=classes,
        class_sizes=metrics.by_class_size(classes, training_rows),
        unseen=answers.unseen,
    )


def _formatted(scores: pd.DataFrame) -> pd.DataFrame:
    def column(values: pd.Series) -> pd.Series:
        counted = values.name in ("rows", "classes")
        return values.map(
            lambda x: "" if pd.isna(x) else f"{x:,.0f}" if counted else f"{100 * x:.1f}"
        )

    return scores.apply(column).rename(
        columns=lambda name: name.replace("_", " ").replace("f1", "F1")
    )
