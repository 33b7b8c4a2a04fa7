"""Label columns to targets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tfmodels.data.cells import as_label, is_list, label_key, split_cell
from tfmodels.data.table import Table
from tfmodels.errors import InputError
from tfmodels.schema import Label, Schema, Task

# A label's key after its ancestors' keys, with "" for one that is not given.
type KeyPath = tuple[str, ...]


@dataclass(frozen=True)
class Answers:
    """The true labels of one task.

    Attributes:
        targets: Each row's label position or, for a multi-label task, a boolean for each label.
        labelled: Whether the row says anything about the task. If not, its target is 0.
        unseen: Labels that the task does not have. Their positions follow the task's own.
    """

    targets: np.ndarray
    labelled: np.ndarray
    unseen: tuple[Label, ...] = ()

    def __getitem__(self, rows: np.ndarray) -> Answers:
        return Answers(self.targets[rows], self.labelled[rows], self.unseen)

    def __add__(self, other: Answers) -> Answers:
        targets = np.concatenate([self.targets, other.targets])
        return Answers(targets, np.concatenate([self.labelled, other.labelled]))

    def without_unseen(self, task: Task) -> Answers:
        if task.multi_label:
            return Answers(self.targets[:, : len(task.labels)], self.labelled)
        seen = self.targets < len(task.labels)
        return Answers(self.targets * seen, self.labelled & seen)


def read_labels(table: Table, column: str, required: bool = True) -> list[Label]:
    cells = table.cells(column, required)
    for row, cell in enumerate(cells):
        if is_list(cell):
            raise InputError(f"{table.where(row, column)} holds a list. Use --multi-label for it.")
    return [as_label(cell) for cell in cells]


def read_label_lists(table: Table, column: str, required: bool = True) -> list[list[Label] | None]:
    lists = map(split_cell, table.cells(column, required))
    return [None if items is None else [as_label(item) for item in items] for items in lists]


def key_paths(levels: Sequence[Sequence[Label]]) -> list[KeyPath]:
    """For each row, its labels' keys from the top down to the last level that it names."""
    paths = list(zip(*(map(label_key, level) for level in levels), strict=True))
    trimmed = {
        path: path[: max((depth + 1 for depth, key in enumerate(path) if key), default=0)]
        for path in set(paths)
    }
    return [trimmed[path] for path in paths]


def fill_gaps(
    paths: list[KeyPath], nodes: set[KeyPath], table: Table, columns: Sequence[str], strict: bool
) -> list[KeyPath]:
    """Complete the paths that name a child but not its parent, where only one of `nodes` fits."""
    filled = {}
    for path in dict.fromkeys(path for path in paths if "" in path):
        fitting = [
            node
            for node in nodes
            if len(node) == len(path)
            and all(key in ("", other) for key, other in zip(path, node, strict=True))
        ]
        if len(fitting) > 1 or (strict and not fitting):
            place = table.where(paths.index(path), columns[path.index("")])
            raise InputError(
                f"{place} is empty, and {path[-1]!r} alone does not tell it. Fill it in."
            )
        filled[path] = fitting[0] if fitting else path
    return [filled.get(path, path) for path in paths]


def read_answers(table: Table, schema: Schema, domains: np.ndarray) -> dict[str, Answers]:
    """The answers to every task. One whose column is absent has no labelled rows."""
    answers = {}
    for leaf in schema.leaves:
        applies = np.ones(len(table), bool) if leaf.domain is None else domains == leaf.domain
        if leaf.multi_label:
            answers[leaf.name] = _multi_label_answers(table, leaf, applies)
        else:
            answers |= _level_answers(table, schema, leaf, applies)
    return {task.name: answers[task.name] for task in schema.tasks}


def _multi_label_answers(table: Table, task: Task, applies: np.ndarray) -> Answers:
    lists = read_label_lists(table, task.column, required=False)
    known = {label_key(label): (position, label) for position, label in enumerate(task.labels)}
    marked = [
        (row, known.setdefault(label_key(label), (len(known), label))[0])
        for row in np.flatnonzero(applies)
        for label in lists[row] or []
    ]
    targets = np.zeros((len(table), len(known)), bool)
    targets[tuple(np.array(marked, int).reshape(-1, 2).T)] = True
    labelled = applies & np.array([items is not None for items in lists], bool)
    return Answers(
        targets, labelled, tuple(label for _, label in known.values())[len(task.labels) :]
    )


def _level_answers(
    table: Table, schema: Schema, leaf: Task, applies: np.ndarray
) -> dict[str, Answers]:
    tasks = schema.tree(leaf)
    columns = [task.column for task in tasks]
    given = [read_labels(table, column, required=False) for column in columns]
    nodes = [[tuple(map(label_key, path)) for path in schema.paths(task)] for task in tasks]
    named = {node for level in nodes for node in level if node[-1]}
    paths = [path if use else () for path, use in zip(key_paths(given), applies, strict=True)]
    paths = fill_gaps(paths, named, table, columns, strict=False)

    answers = {}
    for depth, task in enumerate(tasks):
        positions = {node: position for position, node in enumerate(nodes[depth])}
        targets, labelled = np.zeros(len(table), "int32"), np.zeros(len(table), bool)
        unseen = []
        for row, path in enumerate(paths):
            node = (path + ("",) * len(tasks))[: depth + 1]
            if node[-1] and node not in positions:
                positions[node] = len(positions)
                unseen.append(given[depth][row])
            # A row that ends at a childless node has that node's one, nameless child.
            if node in positions:
                targets[row], labelled[row] = positions[node], True
        answers[task.name] = Answers(targets, labelled, tuple(unseen))
    return answers
