"""From a table and its columns' roles to a schema."""

import collections
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from tfmodels.data.cells import is_empty, is_list, label_key, split_cell
from tfmodels.data.labels import KeyPath, fill_gaps, key_paths, read_label_lists, read_labels
from tfmodels.data.reading import TableLike, read_table
from tfmodels.data.rows import domain_ids
from tfmodels.data.splits import connect
from tfmodels.data.table import Table, column_key
from tfmodels.errors import InputError, listing
from tfmodels.progress import log
from tfmodels.schema import NO_DOMAIN, NO_LABEL_SET, Label, Schema, Task

type Columns = str | Sequence[str] | None

MOST_LABELS = 10_000
MOST_DOMAINS = 10_000


def column_names(*roles: Any) -> tuple[str, ...]:
    """The names in each of `roles`: nothing, one name, or several."""
    listed = (
        role if hasattr(role, "__iter__") and not isinstance(role, str) else [role]
        for role in roles
    )
    return tuple(str(name) for names in listed for name in names if name is not None)


def infer_schema(
    table: TableLike,
    text: Columns,
    label: Columns = None,
    *,
    domain: str | None = None,
    hierarchy: Columns = None,
    multi_label: Columns = None,
    image: str | None = None,
    trusted: Collection[str] = (),
) -> Schema:
    """Find a table's labels, domains and hierarchy.

    The arguments are those of `Classifier`. A `trusted` label column is known to be one, however
    few or many classes it has here.
    """
    label_columns = column_names(label, hierarchy, multi_label)
    columns = column_names(text, label_columns, domain, image)
    if not column_names(text):
        raise InputError("Name at least one text column, with --text.")
    if not label_columns:
        raise InputError("Name a column to predict, with --label, --hierarchy or --multi-label.")
    table = read_table(table, columns)
    _check_columns(table, columns, column_names(text))

    if image is not None and not any(map(split_cell, table.cells(str(image)))):
        raise InputError(f"{table.name} has no picture in {image!r}. Leave out --image.")

    domains: tuple[str, ...] = ()
    if domain is not None:
        domains = _domains(table, str(domain), label_columns)
    ids = domain_ids(table, None if domain is None else str(domain), domains)
    trees = [(column,) for column in column_names(label)] + [column_names(hierarchy)]
    tasks = [
        task for tree in trees if tree for task in _level_tasks(table, tree, ids, len(domains))
    ]
    tasks += [
        _multi_label_task(table, name, ids, len(domains)) for name in column_names(multi_label)
    ]
    parents = {task.parent for task in tasks}
    for task in tasks:
        if task.column not in trusted and not (task.name in parents and any(task.counts)):
            _check_classes(table, task)
    return Schema(
        column_names(text),
        tuple(tasks),
        domain=None if domain is None else str(domain),
        domains=domains,
        image=None if image is None else str(image),
        needs_domain=any(len(task.label_sets) > 1 for task in tasks),
    )


def _check_columns(table: Table, columns: Sequence[str], text: Sequence[str]) -> None:
    if not len(table):
        raise InputError(f"{table.name} has no rows. Training needs some labelled ones.")
    exact = set(map(str, table.frame.columns))
    meant = {column_key(name): name for name in exact}
    seen = set()
    for column in columns:
        table.cells(column)
        header = column if column in exact else meant[column_key(column)]
        if header in seen:
            raise InputError(f"Column {column!r} is named twice. Give each column one role.")
        seen.add(header)
    if all(is_empty(cell) for column in text for cell in table.cells(column)):
        raise InputError(f"{table.name} has no text in column {listing(text)}. Check --text.")


def _domains(table: Table, column: str, label_columns: Sequence[str]) -> tuple[str, ...]:
    """The domains that have a labelled row."""
    cells = zip(*map(table.cells, label_columns), strict=True)
    labelled = [not all(map(is_empty, row)) for row in cells]
    names = (name for name, use in zip(read_labels(table, column), labelled, strict=True) if use)
    spellings = _spellings(names, column)
    if len(spellings) > MOST_DOMAINS:
        raise InputError(
            f"{table.name}, column {column!r}: {len(spellings):,} domains, and the limit is "
            f"{MOST_DOMAINS:,}. Is it a column of ids? Group them, or leave out --domain."
        )
    return tuple(map(str, sorted(spellings.values(), key=_order)))


def _spellings(labels: Iterable[Label], column: str) -> dict[str, Label]:
    """For each key, the way in which it is most often written."""
    variants = collections.defaultdict(list)
    for (_, label), _ in collections.Counter((type(x), x) for x in labels).most_common():
        if label is not None:
            variants[label_key(label)].append(label)
    for written in variants.values():
        if len(written) > 1:
            log.warning(
                "In column %r, %s are all read as %r.", column, listing(written), written[0]
            )
    return {key: written[0] for key, written in variants.items()}


def _order(label: Label) -> tuple[bool, float, str]:
    """Whole numbers by size and then the rest, whether or not a file made strings of them."""
    key = label_key(label)
    number = key.removeprefix("-").isdecimal()
    return (not number, float(key) if number else 0, key)


def _level_tasks(
    table: Table, columns: Sequence[str], domains: np.ndarray, domain_count: int
) -> list[Task]:
    """The tasks of a hierarchy. A plain label column is a hierarchy of one level."""
    given = [read_labels(table, column) for column in columns]
    paths = key_paths(given)
    whole = {
        path[: depth + 1] for path in set(paths) if "" not in path for depth in range(len(path))
    }
    paths = fill_gaps(paths, whole, table, columns, strict=True)

    tasks: list[Task] = []
    above: dict[KeyPath, int] = {(): 0}
    for depth, column in enumerate(columns):
        spelling = _spellings(given[depth], column)
        reached = [path[: depth + 1] if len(path) > depth else () for path in paths]
        counts = collections.Counter(filter(None, reached))
        childless = above.keys() - {node[:-1] for node in counts}
        nodes = sorted(
            [*counts, *((*node, "") for node in childless)],
            key=lambda node: (above[node[:-1]], _order(node[-1])),
        )
        positions = {node: position for position, node in enumerate(nodes)}
        used = {
            (int(id_), positions[node]) for id_, node in zip(domains, reached, strict=True) if node
        }
        parents = tuple(above[node[:-1]] for node in nodes) if tasks else ()
        if tasks:  # domains are related, or not, at the top
            domain_sets = tasks[-1].domain_sets
            label_sets = tuple(
                tuple(np.flatnonzero(np.isin(parents, members)).tolist())
                for members in tasks[-1].label_sets
            )
        else:
            label_sets, domain_sets = _label_sets(used, len(nodes), domain_count)
        variety = collections.Counter(id_ for id_, _ in used)
        tasks.append(
            Task(
                name=column,
                column=column,
                labels=tuple(spelling.get(node[-1]) for node in nodes),
                counts=tuple(counts[node] for node in nodes),
                label_sets=label_sets,
                domain_sets=domain_sets,
                one_sided=tuple(sorted(i for i, n in variety.items() if i != NO_DOMAIN and n == 1)),
                parent=tasks[-1].name if tasks else None,
                parents=parents,
            )
        )
        above = positions
    return tasks


def _multi_label_task(table: Table, column: str, domains: np.ndarray, domain_count: int) -> Task:
    lists = read_label_lists(table, column)
    spelling = _spellings((label for items in lists for label in items or []), column)
    keys = sorted(spelling, key=_order)
    positions = {key: position for position, key in enumerate(keys)}
    marked = [
        (int(id_), positions[key])
        for id_, items in zip(domains, lists, strict=True)
        for key in set(map(label_key, items or []))
    ]
    label_sets, domain_sets = _label_sets(set(marked), len(keys), domain_count)
    return Task(
        name=column,
        column=column,
        labels=tuple(spelling[key] for key in keys),
        counts=tuple(np.bincount(np.array([at for _, at in marked], int)).tolist()),
        label_sets=label_sets,
        domain_sets=domain_sets,
        multi_label=True,
        as_lists=any(map(is_list, table.cells(column))),
    )


def _check_classes(table: Table, task: Task) -> None:
    place = f"{table.name}, column {task.column!r}"
    classes, rows = np.count_nonzero(task.counts), sum(task.counts)
    if classes == 0:
        raise InputError(f"{place}: every cell is empty. Label some rows, or leave it out.")
    if classes == 1 and task.parent is None:
        raise InputError(f"{place}: there is only one class. Add rows of another.")
    if classes == rows > 1:
        raise InputError(
            f"{place}: each of the {rows:,} labels is different, as in a column of ids or text. "
            "Choose a column whose values repeat."
        )
    if classes > MOST_LABELS:
        raise InputError(f"{place}: {classes:,} classes, and the limit is {MOST_LABELS:,}.")


def _label_sets(
    used: set[tuple[int, int]], label_count: int, domain_count: int
) -> tuple[tuple[tuple[int, ...], ...], tuple[int, ...]]:
    """Group labels that are linked through the (domain id, label position) pairs in `used`."""
    pairs = sorted((pair for pair in used if pair[0] != NO_DOMAIN), key=lambda pair: pair[1])
    linked = connect(*zip(*pairs, strict=True)).tolist() if pairs else []
    if len(set(linked)) <= 1:
        return (tuple(range(label_count)),), (0,) * domain_count
    of_domain = {domain: group for (domain, _), group in zip(pairs, linked, strict=True)}
    of_label = {label: group for (_, label), group in zip(pairs, linked, strict=True)}
    return (
        tuple(
            tuple(i for i in of_label if of_label[i] == group) for group in range(max(linked) + 1)
        ),
        tuple(of_domain.get(id_, NO_LABEL_SET) for id_ in range(1, domain_count + 1)),
    )
