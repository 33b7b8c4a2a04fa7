"""What a saved file says of itself. Reading that needs no TensorFlow."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from tfmodels.errors import InputError, listing
from tfmodels.evaluation import display
from tfmodels.files import PathLike
from tfmodels.schema import FORMAT_VERSION, Schema, Task


@dataclass(frozen=True, repr=False)
class Card:
    """A model's schema, and the `facts` of its training. It prints, and draws in a notebook."""

    schema: Schema
    facts: dict[str, Any]

    @property
    def history(self) -> pd.DataFrame:
        history = pd.DataFrame(self.facts["history"])
        return history.set_axis(pd.RangeIndex(1, len(history) + 1, name="epoch"))

    def to_dict(self) -> dict[str, Any]:
        schema = self.schema
        tasks = {
            task.name: {"kind": _kind(schema, task), "labels": task.labels, "rows": task.counts}
            for task in schema.tasks
        }
        inputs = {"text": schema.text, "domain": schema.domain, "image": schema.image}
        return {"inputs": inputs, "domains": schema.domains, "tasks": tasks, **self.facts}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), ensure_ascii=False, indent=2)

    def _blocks(self) -> Iterator[display.Block]:
        schema, facts = self.schema, self.facts
        inputs = {"text": " + ".join(schema.text), "image": schema.image}
        if schema.domain is not None:
            inputs["domain"] = f"{schema.domain}: {listing(schema.domains)}"
        yield display.Heading("Inputs")
        yield from (f"{name}: {column}" for name, column in inputs.items() if column)
        yield display.Heading("Tasks")
        for task in schema.tasks:
            yield (
                f"{task.name}: {_kind(schema, task)}, {len(task.labels):,} labels in "
                f"{sum(task.counts):,} examples: {listing(task.labels)}"
            )
        if facts["validation"]:
            yield display.Heading("Validation")
            yield display.percentages(pd.DataFrame.from_dict(facts["validation"], "index"))
        yield display.Heading("Settings")
        yield ", ".join(f"{name}={x}" for name, x in facts["used"].items() if x is not None)
        yield display.Heading("Versions")
        yield ", ".join(f"{name} {version}" for name, version in facts["versions"].items())

    def __repr__(self) -> str:
        return display.as_text(self._blocks())

    def _repr_html_(self) -> str:
        from tfmodels.evaluation.plots import history_figure

        return display.as_html([*self._blocks(), history_figure(self.history)])


def read_card(path: PathLike) -> Card:
    """Check that `path` is a whole model of ours that this version can open, and describe it."""
    path = Path(path).expanduser()
    try:
        with zipfile.ZipFile(path) as archive:
            layers = json.loads(archive.read("config.json"))["config"].get("layers", [])
            if archive.testzip() is not None:
                raise zipfile.BadZipFile
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"{path} is not a whole .keras file. Copy it again.") from error

    ours = [x["config"] for x in layers if x.get("registered_name") == "tfmodels>Decide"]
    if not ours:
        raise InputError(f"{path} is a Keras model, but tfmodels did not train it.")
    if ours[0]["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {ours[0]['format_version']}, and this tfmodels reads up "
            f"to {FORMAT_VERSION}. Upgrade tfmodels."
        )
    return Card(Schema.from_config(json.loads(ours[0]["schema"])), json.loads(ours[0]["card"]))


def _kind(schema: Schema, task: Task) -> str:
    if task.parent is not None:
        return f"level under {task.parent}"
    return (
        "multi-label" if task.multi_label else "one label" if task in schema.leaves else "top level"
    )
