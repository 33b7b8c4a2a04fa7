"""From examples to a trained model, with its validation scores in its card and in the logs."""

import contextlib
import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from tfmodels.assemble import assemble
from tfmodels.data.examples import Examples
from tfmodels.evaluation.display import title
from tfmodels.evaluation.explanation import attended_regions, overlay
from tfmodels.evaluation.report import Report
from tfmodels.progress import log
from tfmodels.schema import Schema
from tfmodels.serving import Trained
from tfmodels.training.board import Board
from tfmodels.training.extension import extend
from tfmodels.training.fit import Result, fit
from tfmodels.training.settings import Settings
from tfmodels.training.validation import validation_report, worst_mistakes

_MISTAKES_LOGGED, _PICTURES_LOGGED = 20, 8


def train(
    schema: Schema, examples: Examples, settings: Settings, card: dict[str, Any], logs: Path | None
) -> Trained:
    """Call it within `building`."""
    schema = dataclasses.replace(schema, needs_domain=schema.needs_domain or settings.needs_domain)
    with contextlib.closing(Board(logs, schema)) if logs else contextlib.nullcontext() as board:
        result = fit(schema, examples, settings, board)
        report = _validated(result, examples)
        scores = {name: task.overall for name, task in report.items()}
        facts = {"max_tokens": settings.max_tokens, "history": result.history, "validation": scores}
        trained = Trained(assemble(result.parts, card | facts))
        if board is not None:
            board.scores(card["used"], report)
            board.mistakes(worst_mistakes(schema, examples, result.fitted, _MISTAKES_LOGGED))
            board.embedding(result.parts)
            _log_attention(board, trained, examples)
    return trained


def train_further(
    trained: Trained, schema: Schema, examples: Examples, card: dict[str, Any], cache_dir: Path
) -> Trained:
    """The same for `extend`. Only new label columns add scores to the card."""
    result = extend(trained, schema, examples, cache_dir)
    old = {task.name for task in trained.schema.tasks}
    report = _validated(result, examples)
    scores = {name: task.overall for name, task in report.items() if name not in old}
    return Trained(assemble(result.parts, card | {"validation": card["validation"] | scores}))


def _validated(result: Result, examples: Examples) -> Report:
    report = validation_report(result.parts.schema, examples, result.fitted)
    for name, task in report.items():
        metric = "micro_f1" if "micro_f1" in task.overall else "accuracy"
        score, rows = 100 * task.overall[metric], task.overall["rows"]
        log.info("%s: %s %.1f%% on %s held-out rows.", name, title(metric), score, f"{rows:,}")
    return report


def _log_attention(board: Board, trained: Trained, examples: Examples) -> None:
    pictured = np.flatnonzero(np.not_equal(examples.digests, "") & ~examples.shortened)
    if len(pictured) and trained.attention is not None:
        rows = examples.rows[np.random.default_rng(0).permutation(pictured)[:_PICTURES_LOGGED]]
        regions = attended_regions(trained, rows)
        board.attention(list(map(overlay, rows.pictures, regions, strict=True)))
