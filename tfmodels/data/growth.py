"""A schema grown by a table's new domains and label columns. Nothing in it moves."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from tfmodels.data.cells import is_empty, label_key
from tfmodels.data.inference import Columns, column_names, infer_schema
from tfmodels.data.labels import read_labels
from tfmodels.data.rows import domain_ids
from tfmodels.data.table import Table, column_key
from tfmodels.errors import InputError, listing
from tfmodels.progress import log
from tfmodels.schema import NO_DOMAIN, NO_LABEL_SET, Schema, Task


def grow(
    schema: Schema, table: Table, label: Columns, hierarchy: Columns, multi_label: Columns
) -> tuple[Schema, Table]:
    """The grown schema, and the table without the labels that would change old answers."""
    added = column_names(label, hierarchy, multi_label)
    for column in added:
        if column_key(column) in map(column_key, schema.columns):
            raise InputError(f"The model already has a column {column!r}. Name only new ones.")
    if column_names(hierarchy) and len(schema.leaves) < len(schema.tasks):
        raise InputError("The model already has a hierarchy. Add the columns with --label.")
    table, taught = _without_old_answers(schema, table)
    if not taught and not added:
        raise InputError(
            f"{table.name} has no labelled row of a new domain. To add a label column, name it "
            "with --label; to learn more of what the model already knows, train again."
        )

    flat = [task for task in taught if len(schema.tree(task)) == 1]
    levels = [level.column for task in taught if task not in flat for level in schema.tree(task)]
    new = infer_schema(
        table,
        [column for column in schema.text if column == schema.text[0] or table.has(column)],
        [*(task.column for task in flat if not task.multi_label), *column_names(label)],
        domain=schema.domain if schema.domain and table.has(schema.domain) else None,
        hierarchy=levels or hierarchy,
        multi_label=[
            *(task.column for task in flat if task.multi_label),
            *column_names(multi_label),
        ],
        trusted=schema.columns,
    )
    known = set(map(label_key, schema.domains))
    domains = (*schema.domains, *(name for name in new.domains if label_key(name) not in known))
    places = {label_key(name): at for at, name in enumerate(new.domains)}
    in_new = [places.get(label_key(name)) for name in domains]

    tasks: dict[str, Task] = {}
    for task in schema.tasks:
        tasks[task.name] = _grown_task(schema, new, task, tasks, in_new[len(schema.domains) :])
    for task in new.tasks:
        tasks.setdefault(task.name, _renumbered(task, in_new))
    grown = dataclasses.replace(schema, tasks=tuple(tasks.values()), domains=domains)
    later = range(len(schema.domains), len(domains))
    stand_ins = (*schema.stand_ins, *(_stand_in(schema, grown, at) for at in later))
    return dataclasses.replace(grown, stand_ins=stand_ins), table


def _without_old_answers(schema: Schema, table: Table) -> tuple[Table, list[Task]]:
    """The table with old columns labelled only in new domains, and the leaves that then are."""
    fresh = np.zeros(len(table), bool)
    if schema.domain is not None and table.has(schema.domain):
        named = np.array([name is not None for name in read_labels(table, schema.domain)], bool)
        fresh = named & (domain_ids(table, schema.domain, schema.domains) == NO_DOMAIN)
    taught, ignored = [], []
    for leaf in schema.leaves:
        teaches = False
        for column in (task.column for task in schema.tree(leaf)):
            cells = table.cells(column, required=False)
            given = np.array([not is_empty(cell) for cell in cells], bool)
            ignored += [column] * bool(np.any(given & ~fresh))
            teaches |= bool(np.any(given & fresh))
            table = table.with_cells(
                column, [x if use else None for x, use in zip(cells, fresh, strict=True)]
            )
        taught += [leaf] * teaches
    if ignored:
        log.info("Labels in %s are read only for new domains.", listing(ignored))
    return table, taught


def _grown_task(
    old: Schema, new: Schema, task: Task, grown: dict[str, Task], in_new: Sequence[int | None]
) -> Task:
    """`grown` holds the levels above. `in_new` is each new domain's position in `new`."""
    labels, counts, parents = list(task.labels), list(task.counts), list(task.parents)
    keys = {path: at for at, path in enumerate(_keys(old, task))}
    teacher = next((each for each in new.tasks if each.name == task.name), None)
    if teacher is not None:
        above = (
            _keys(dataclasses.replace(old, tasks=tuple(grown.values())), grown[task.parent])
            if task.parent
            else []
        )
        with_children = {path[:-1] for path in keys}
        for path, label, count in zip(
            _keys(new, teacher), teacher.labels, teacher.counts, strict=True
        ):
            nameless = not path[-1] and (path[:-1] in with_children or path[:-1] not in above)
            if path not in keys and not nameless:
                keys[path] = len(labels)
                labels.append(label)
                counts.append(0)
                parents += [above.index(path[:-1])] if task.parent else []
            if path in keys:
                counts[keys[path]] += count

    sets, domain_sets = list(task.label_sets), list(task.domain_sets)
    for at in in_new:
        own = NO_LABEL_SET if teacher is None or at is None else teacher.domain_sets[at]
        if teacher is None or own == NO_LABEL_SET:
            domain_sets.append(0 if len(sets) == 1 or not old.needs_domain else NO_LABEL_SET)
            continue
        if task.parent is None:  # domains whose labels overlap share their union
            used = {keys[_keys(new, teacher)[label]] for label in teacher.label_sets[own]}
            members = tuple(sorted(used.union(*(x for x in task.label_sets if used & set(x)))))
        else:
            top = grown[task.parent]
            wanted = top.label_sets[top.domain_sets[len(domain_sets)]]
            members = tuple(np.flatnonzero(np.isin(parents, wanted)).tolist())
        sets += [members] * (members not in sets)
        domain_sets.append(sets.index(members))
    return dataclasses.replace(
        task,
        labels=tuple(labels),
        counts=tuple(counts),
        parents=tuple(parents),
        label_sets=tuple(sets),
        domain_sets=tuple(domain_sets),
    )


def _keys(schema: Schema, task: Task) -> list[tuple[str, ...]]:
    return [tuple(map(label_key, path)) for path in schema.paths(task)]


def _renumbered(task: Task, in_new: Sequence[int | None]) -> Task:
    """A new column's task, for the grown schema's domains."""
    absent = 0 if len(task.label_sets) == 1 else NO_LABEL_SET
    return dataclasses.replace(
        task,
        domain_sets=tuple(absent if at is None else task.domain_sets[at] for at in in_new),
        one_sided=tuple(in_new.index(id_ - 1) + 1 for id_ in task.one_sided),
    )


def _stand_in(old: Schema, grown: Schema, at: int) -> int:
    """The shared head or, where label sets are unrelated, the first domain with like labels."""
    if not old.needs_domain:
        return NO_DOMAIN
    originals = len(old.domains) - len(old.stand_ins)
    allowed = [grown[task.name].allowed() for task in old.leaves]
    overlaps = sum((each[1 : originals + 1] & each[at + 1]).sum(axis=1) for each in allowed)
    return int(np.argmax(overlaps)) + 1
