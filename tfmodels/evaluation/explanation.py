"""The words that moved a prediction, and the regions of the picture that were attended to."""

import html
import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import regex
from PIL import Image

from tfmodels.data.pictures import read_picture
from tfmodels.data.rows import Rows
from tfmodels.data.table import Table
from tfmodels.data.writing import write_table
from tfmodels.evaluation import display
from tfmodels.evaluation.predictions import NO_ANSWER, choose
from tfmodels.files import PathLike, replacing
from tfmodels.layers import DecodePicture
from tfmodels.layers.words import UNSPACED
from tfmodels.serving import Trained

_LETTER = rf"[[\pL\pM\pN]--[{UNSPACED}]]"
WORD = regex.compile(rf"[{UNSPACED}]|{_LETTER}+(?:['’]{_LETTER}+)*|\pS", regex.V1)

_COLUMNS = ["row", "column", "predicted", "probability", "word", "effect"]
_ROWS_AT_ONCE = 64
_ROWS_IN_A_NOTEBOOK = 20
_PICTURE_SIZE = 336
_PAGE = """<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><title>Explanations</title>
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<body style="font:16px/1.6 sans-serif;max-width:50em;margin:2em auto;padding:0 1em">{}</body></html>
"""


@dataclass(frozen=True, repr=False)
class Explanation:
    """Why some rows got their labels.

    Attributes:
        words: A line for each row, predicted label and distinct word, strongest first. `effect`
            is how far the label's `probability` falls when the word is left out of the text.
        regions: The share of attention on each of the picture's 7 by 7 regions, shape
            (rows, 7, 7). It is 0 without a picture, or for a network that has no attention.
    """

    words: pd.DataFrame
    regions: np.ndarray
    _rows: Rows
    _names: list
    _answers: list[list[tuple[str, object, float, dict[str, float]]]]

    def save(self, path: PathLike) -> None:
        """Write a page if `path` ends in `.html`, and otherwise `words` as a table."""
        if Path(path).suffix.lower() != ".html":
            write_table(self.words, path)
            return
        with replacing(path) as draft:
            page = _PAGE.format(self._html(len(self._rows)))
            draft.write_text(page, encoding="utf-8", errors="replace")

    def __repr__(self) -> str:
        lines = []
        for name, answers in zip(self._names, self._answers, strict=True):
            for column, label, probability, effects in answers:
                top = ", ".join(f"{word} {x:+.2f}" for word, x in list(effects.items())[:5])
                lines.append(f"row {name}, {column}: {label} at {probability:.2f}. {top}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        more = len(self._rows) - _ROWS_IN_A_NOTEBOOK
        note = f"<p>{more:,} more rows are in <code>words</code>.</p>" if more > 0 else ""
        return self._html(_ROWS_IN_A_NOTEBOOK) + note

    def _html(self, most: int) -> str:
        parts = ["<p>Blue words speak for the label, and orange ones against it.</p>"]
        for at, (name, answers) in enumerate(zip(self._names[:most], self._answers, strict=False)):
            parts.append(f"<h4>Row {html.escape(str(name))}</h4>")
            for column, label, probability, effects in answers:
                answer = html.escape(f"{column}: {label}")
                text = "".join(_marked(self._rows.texts[at], effects))
                parts.append(
                    f'<p style="white-space:pre-wrap;overflow-wrap:anywhere"><b>{answer}</b> '
                    f"({probability:.2f})\n{text}</p>"
                )
            if self.regions[at].any():
                overlay(self._rows.pictures[at], self.regions[at]).save(png := io.BytesIO(), "PNG")
                parts.append(display.picture_tag(png.getvalue(), "The regions attended to"))
        return display.without_mathematics("".join(parts))


def explain(trained: Trained, table: Table, rows: Rows) -> Explanation:
    """Run the whole model once more for each distinct word of each row, without that word."""
    schema, found, names = trained.schema, trained.probabilities(rows), list(table.row_names)
    choices = choose(schema, found, trained.thresholds)
    answers: list[list] = [[] for _ in range(len(rows))]
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        chunk = range(start, min(start + _ROWS_AT_ONCE, len(rows)))
        variants = [_without_each_word(rows.texts[at], trained.card["max_tokens"]) for at in chunk]
        owners = np.repeat(chunk, list(map(len, variants)))
        texts = [text for each in variants for text in each.values()]
        copies = rows[owners]
        without = trained.probabilities(Rows(texts, texts, copies.domains, copies.pictures))
        for at, words in zip(chunk, variants, strict=True):
            for task in schema.tasks:
                chosen = choices[task.name].chosen[at]
                for label in np.flatnonzero(chosen) if task.multi_label else {chosen} - {NO_ANSWER}:
                    probability = float(found[task.name][at, label])
                    falls = (probability - without[task.name][owners == at, label]).tolist()
                    effects = dict(sorted(zip(words, falls, strict=True), key=lambda x: -x[1]))
                    answers[at].append((task.name, task.labels[label], probability, effects))
    lines = [
        (name, *answer, word, effect)
        for name, of_row in zip(names, answers, strict=True)
        for *answer, effects in of_row
        for word, effect in effects.items()
    ]
    words = pd.DataFrame(lines, columns=_COLUMNS, dtype=object).infer_objects()
    return Explanation(words, attended_regions(trained, rows), rows, names, answers)


def attended_regions(trained: Trained, rows: Rows) -> np.ndarray:
    regions = np.zeros((len(rows), 7, 7), "float32")
    pictured = np.flatnonzero(list(map(bool, rows.pictures)))
    if len(pictured) and trained.attention is not None:
        weights = trained.attention(rows[pictured])["attention"]  # (rows, queries, regions)
        regions[pictured] = weights.mean(axis=1).reshape(-1, 7, 7)
    return regions


def overlay(paths: tuple[Path, ...], regions: np.ndarray) -> Image.Image:
    """The picture as the model frames it, tinted where it got more than an even share."""
    pixels = DecodePicture(_PICTURE_SIZE).decode(read_picture(paths)).numpy()
    even = 1 / regions.size
    strength = np.maximum(regions - even, 0) / max(regions.max() - even, even)
    tint = Image.fromarray(strength.astype("float32")).resize(
        pixels.shape[:2], Image.Resampling.BILINEAR
    )
    tinted = pixels * (1 - np.asarray(tint)[:, :, None] * [0.7, 0.4, 0])
    return Image.fromarray((255 * np.clip(tinted, 0, 1)).astype("uint8"))


def leave_out(text: str, words: set[str]) -> str:
    return WORD.sub(lambda match: "" if match[0].lower() in words else match[0], text)


def _without_each_word(text: str, max_tokens: int) -> dict[str, str]:
    """For each distinct word that the model reads, the text without any of its occurrences.

    Left out one at a time, a repeated word would seem not to matter.
    """
    matches, half = list(WORD.finditer(text)), -(-max_tokens // 2)
    if len(matches) > 8 * half:  # the middle is never read, and would only be copied about
        text = f"{text[: matches[4 * half].start()]} {text[matches[-4 * half].start() :]}"
        matches = list(WORD.finditer(text))
    spans: dict[str, list] = {match[0].lower(): [] for match in matches[:half] + matches[-half:]}
    for match in matches:
        spans.get(match[0].lower(), []).extend(match.span())
    edges = {word: [0, *places, len(text)] for word, places in spans.items()}
    return {
        word: "".join(text[start:end] for start, end in zip(at[::2], at[1::2], strict=True))
        for word, at in edges.items()
    }


def _marked(text: str, effects: dict[str, float]) -> Iterator[str]:
    strongest, end = max([1e-4, *map(abs, effects.values())]), 0
    for match in WORD.finditer(text):
        effect = effects.get(match[0].lower(), 0)
        if abs(effect) >= 0.1 * strongest:
            colour = "30,120,230" if effect > 0 else "245,130,20"
            style = f"background:rgba({colour},{0.6 * abs(effect) / strongest:.2f})"
            yield html.escape(text[end : match.start()])
            yield f'<span style="{style}" title="{effect:+.3f}">{html.escape(match[0])}</span>'
            end = match.end()
    yield html.escape(text[end:])
