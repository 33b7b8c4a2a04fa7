"""The result of `evaluate`: as data, as text, and as a notebook shows it."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tfmodels.data.cells import label_key
from tfmodels.data.labels import Answers
from tfmodels.errors import listing
from tfmodels.evaluation import confidence, display, metrics
from tfmodels.evaluation.predictions import NO_ANSWER, Choices
from tfmodels.schema import Label, Schema, Task

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class TaskReport:
    """One label column's scores, as fractions.

    Attributes:
        overall: Accuracy, macro precision, recall and F1, and the expected calibration error.
        intervals: The 95% interval of each of those scores, and of the `domain_mean_accuracy`.
        domains: The scores in each domain; empty for a model without domains.
        classes: Precision, recall and F1 of each label.
        class_sizes: Macro-F1 of the classes with few training rows, and with many.
        confusion: Rows with each true label (down) and prediction; empty for a multi-label task.
        reliability: Accuracy in each range of confidence.
        coverage: For some thresholds of confidence, the share of rows above and their accuracy.
        unseen: True labels that training never saw. Their rows count as errors.
    """

    overall: dict[str, float]
    intervals: dict[str, confidence.Interval]
    domains: pd.DataFrame
    classes: pd.DataFrame
    class_sizes: pd.DataFrame
    confusion: pd.DataFrame
    reliability: pd.DataFrame
    coverage: pd.DataFrame
    unseen: tuple[Label, ...]

    @property
    def domain_mean(self) -> dict[str, float]:
        """Each score's mean over domains, in which a small domain counts as much as a large one."""
        return self.domains.drop(columns="rows", errors="ignore").mean().to_dict()

    def to_dict(self) -> dict[str, Any]:
        by_domain = {"domain_mean": self.domain_mean, "domains": self.domains.to_dict("index")}
        return {
            **self.overall,
            "intervals": self.intervals,
            **(by_domain if len(self.domains) else {}),
            "classes": self.classes.reset_index().to_dict("records"),
            "class_sizes": self.class_sizes.to_dict("index"),
            "coverage": json.loads(self.coverage.reset_index().to_json(orient="records")),
            "unseen_labels": list(self.unseen),
        }

    def plot(self) -> Figure:
        """The confusion matrix, the scores by domain or class, reliability and coverage."""
        from tfmodels.evaluation.plots import report_figure

        return report_figure(self)

    def blocks(self) -> Iterator[display.Block]:
        """What is shown, in per cent."""
        lines = [*self.domains.to_dict("index").items()]
        if len(lines) > 1:
            lines.append(("mean over domains", self.domain_mean))
        names, scores = zip(*lines, ("overall", self.overall), strict=True)
        shown = [name for name in self.overall if name != "calibration_error"]
        table = display.percentages(pd.DataFrame(scores, index=names, columns=shown))
        ranges = {name: f"{100 * a:.1f}-{100 * b:.1f}" for name, (a, b) in self.intervals.items()}
        last = pd.DataFrame([[ranges.get(x, "") for x in shown]], ["95% interval"], table.columns)
        yield pd.concat([table, last])
        if len(self.domains) > 1:
            yield f"95% interval of the domains' mean accuracy: {ranges['domain_mean_accuracy']}"
        if len(self.class_sizes) > 1:
            yield display.percentages(self.class_sizes).rename_axis(
                index=None, columns="training rows"
            )
        coverage = display.percentages(self.coverage).rename(index="{:g}".format)
        yield coverage.rename_axis(index=None, columns="min confidence")
        yield f"Expected calibration error: {self.overall['calibration_error']:.3f}"
        if self.unseen:
            yield f"Never seen in training, and counted as errors: {listing(self.unseen)}."

    def __repr__(self) -> str:
        return display.as_text(self.blocks())

    def _repr_html_(self) -> str:
        return display.as_html([*self.blocks(), self.plot()])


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
        return "\n\n".join(f"{name}\n{task!r}" for name, task in self.items())

    def _repr_html_(self) -> str:
        return "".join(
            display.as_html([display.Heading(name)]) + task._repr_html_()
            for name, task in self.items()
        )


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
                choices[task.name][scored],
                None if names is None else names[scored],
            )
    return Report(reports)


def _task_report(
    schema: Schema, task: Task, answers: Answers, choices: Choices, domains: np.ndarray | None
) -> TaskReport:
    extra = len(answers.unseen)
    if task.multi_label:
        choices = replace(choices, chosen=np.pad(choices.chosen, [(0, 0), (0, extra)]))
    truth, chosen, count = answers.targets, choices.chosen, len(task.labels) + extra

    groups = {} if domains is None else pd.Series(domains).groupby(domains).indices
    by_domain = {name: metrics.summary(truth[at], chosen[at], count) for name, at in groups.items()}

    classes = metrics.class_scores(truth, chosen, count).drop(columns=["predicted", "right"])
    training_rows = np.pad(task.counts, (0, extra))[classes.index]
    names = [
        path[0] if len(path) == 1 else " > ".join(str(x) for x in path if x is not None)
        for path in schema.paths(task)
    ]
    labels = np.array([*names, *answers.unseen], object)[classes.index]
    index, confusion = pd.Index(labels, name="label"), pd.DataFrame()
    if not task.multi_label:
        answered = chosen != NO_ANSWER
        counts = np.zeros((len(classes), len(classes)), "int32")
        np.add.at(counts, tuple(classes.index.get_indexer(x[answered]) for x in (truth, chosen)), 1)
        confusion = pd.DataFrame(counts, index, index.rename("predicted"), copy=False)
    classes = classes.assign(training_rows=training_rows).set_axis(index)

    reliability = confidence.reliability(*_claims(truth, choices))
    overall = metrics.summary(truth, chosen, count)
    scores = pd.DataFrame.from_dict(by_domain, "index")
    return TaskReport(
        overall=overall | {"calibration_error": confidence.calibration_error(reliability)},
        intervals=_intervals(overall, scores, confidence.resampled_intervals(truth, chosen, count)),
        domains=scores,
        classes=classes,
        class_sizes=metrics.by_class_size(classes, training_rows),
        confusion=confusion,
        reliability=reliability,
        coverage=confidence.coverage(choices.confidence, choices.right(truth)),
        unseen=answers.unseen,
    )


def _claims(truth: np.ndarray, choices: Choices) -> tuple[np.ndarray, np.ndarray]:
    """Each row's confidence, and whether what it is the probability of came true."""
    right = choices.chosen == truth
    if choices.least_sure is not None:
        right = right[np.arange(len(truth)), choices.least_sure]
    return choices.confidence, right


def _intervals(
    overall: dict[str, float], domains: pd.DataFrame, resampled: dict[str, confidence.Interval]
) -> dict[str, confidence.Interval]:
    accuracy, rows = np.array([overall["accuracy"]]), np.array([overall["rows"]])
    low, high = confidence.accuracy_interval(accuracy, rows)
    intervals = {"accuracy": (low, high)}
    for name, (start, end) in resampled.items():
        # Resampling finds no doubt in a few rows that are all right, or all wrong.
        unanimous = accuracy[0] in (0, 1)
        start, end = (min(start, low), max(end, high)) if unanimous else (start, end)
        intervals[name] = (min(start, overall[name]), max(end, overall[name]))
    if len(domains):
        groups = domains["accuracy"].to_numpy(), domains["rows"].to_numpy()
        intervals["domain_mean_accuracy"] = confidence.accuracy_interval(*groups)
    return intervals
