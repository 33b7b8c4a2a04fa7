"""Headings, lines, tables and figures, as text or as HTML in which users' text stays text."""

import base64
import html
import io
from collections.abc import Iterable
from typing import Any

import pandas as pd

type Block = Any  # a `Heading`, a string, a DataFrame or, in HTML, a Matplotlib figure


class Heading(str):
    pass


def as_text(blocks: Iterable[Block]) -> str:
    lines: list[str] = []
    after_table = False
    with pd.option_context("display.unicode.east_asian_width", True):
        for block in blocks:
            table = isinstance(block, pd.DataFrame)
            lines += [""] * bool(lines and (isinstance(block, Heading) or (table and after_table)))
            lines.append(block.to_string() if table else block)
            after_table = table or (after_table and not isinstance(block, Heading))
    return "\n".join(lines)


def as_html(blocks: Iterable[Block]) -> str:
    def one(block: Block) -> str:
        if isinstance(block, pd.DataFrame):
            return block.to_html(border=0)
        if isinstance(block, str):
            tag = "h4" if isinstance(block, Heading) else "p"
            return f"<{tag}>{html.escape(block)}</{tag}>"
        block.savefig(png := io.BytesIO(), format="png")
        return picture_tag(png.getvalue(), block.get_label())

    return without_mathematics("".join(map(one, blocks)))


def picture_tag(png: bytes, description: str) -> str:
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return f'<img src="{source}" alt="{html.escape(description)}" style="max-width:100%">'


def without_mathematics(markup: str) -> str:
    """Stops a notebook from reading the `$` in users' text as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'


def percentages(scores: pd.DataFrame) -> pd.DataFrame:
    def column(values: pd.Series) -> pd.Series:
        counted = values.name in ("rows", "classes")
        return values.map(
            lambda x: "" if pd.isna(x) else f"{x:,.0f}" if counted else f"{100 * x:.1f}"
        )

    return scores.apply(column).rename(columns=title)


def title(metric: str) -> str:
    return metric.replace("_", " ").replace("f1", "F1")
