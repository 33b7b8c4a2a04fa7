"""What a model reads and what it predicts."""

import dataclasses
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

# `None` is the one child of a hierarchy's node that has no named children.
type Label = str | int | float | bool | None

FORMAT_VERSION = 1  # of a saved model
NO_DOMAIN = 0
NO_LABEL_SET = -1


@dataclass(frozen=True)
class Task:
    """One label column.

    Attributes:
        name: The key of this task's output.
        column: Where its labels are read from.
        labels: As they were given, in the order of the output's columns.
        counts: Training rows for each label.
        label_sets: Positions in `labels`, grouped so that no domain uses two groups.
        domain_sets: The label set of each of the schema's domains, or `NO_LABEL_SET`.
        one_sided: The ids of domains whose rows all have the same label, which teaches a head of
            their own nothing but to say it.
        multi_label: Whether a row can have several labels.
        as_lists: Whether those were given as lists rather than joined by `|`.
        parent: In a hierarchy, the name of the task one level up.
        parents: For each label, its parent's position in that task's labels.
        domain: After `Schema.per_domain`, the id of the only domain that the task applies to.
    """

    name: str
    column: str
    labels: tuple[Label, ...]
    counts: tuple[int, ...]
    label_sets: tuple[tuple[int, ...], ...]
    domain_sets: tuple[int, ...] = ()
    one_sided: tuple[int, ...] = ()
    multi_label: bool = False
    as_lists: bool = False
    parent: str | None = None
    parents: tuple[int, ...] = ()
    domain: int | None = None

    @property
    def label_set_by_domain(self) -> tuple[int, ...]:
        """The label set for each domain id, starting with `NO_DOMAIN`."""
        return (0 if len(self.label_sets) == 1 else NO_LABEL_SET, *self.domain_sets)

    def allowed(self) -> np.ndarray:
        """Which labels each domain id can get, as booleans of shape (domains + 1, labels)."""
        allowed = np.zeros((1 + len(self.domain_sets), len(self.labels)), bool)
        allowed[NO_DOMAIN] = True
        for domain, label_set in enumerate(self.domain_sets, start=1):
            if label_set != NO_LABEL_SET:
                allowed[domain, list(self.label_sets[label_set])] = True
        return allowed


@dataclass(frozen=True)
class Schema:
    """A model's input columns and its tasks. A hierarchy's tasks run from coarse to fine.

    A domain's id is its position in `domains` plus one; `NO_DOMAIN` is a missing or unseen one.
    With `needs_domain`, only a known one is answered: domains share no labels, or no features.
    The last domains may be from `extend`, and have `stand_ins`: the ids that older members take
    them for.
    """

    text: tuple[str, ...]
    tasks: tuple[Task, ...]
    domain: str | None = None
    domains: tuple[str, ...] = ()
    image: str | None = None
    needs_domain: bool = False
    stand_ins: tuple[int, ...] = ()

    def __getitem__(self, name: str) -> Task:
        return {task.name: task for task in self.tasks}[name]

    @property
    def columns(self) -> list[str]:
        """Every column that the model reads or predicts."""
        names = [*self.text, self.domain, self.image, *(task.column for task in self.tasks)]
        return [name for name in dict.fromkeys(names) if name is not None]

    @property
    def heads_by_domain(self) -> bool:
        """Whether an output layer holds every domain's head, and so needs each row's domain."""
        return any(task.domain_sets for task in self.tasks)

    def ids_among(self, known: int) -> np.ndarray:
        """For each domain id, what answers for it in a member that knows the first `known` ids."""
        later = len(self.domains) + 1 - known
        return np.array([*range(known), *self.stand_ins[len(self.stand_ins) - later :]], "int32")

    @property
    def leaves(self) -> tuple[Task, ...]:
        """The tasks that are scored directly: all but a hierarchy's upper levels."""
        parents = {task.parent for task in self.tasks}
        return tuple(task for task in self.tasks if task.name not in parents)

    def levels(self, task: Task) -> list[tuple[Task, np.ndarray]]:
        """`task`, then each level above it, with the ancestor there of each of `task`'s labels."""
        levels: list[tuple[Task, np.ndarray]] = [(task, np.arange(len(task.labels)))]
        while task.parent is not None:
            ancestors = np.take(task.parents, levels[-1][1])
            task = self[task.parent]
            levels.append((task, ancestors))
        return levels

    def tree(self, leaf: Task) -> tuple[Task, ...]:
        """The levels from the top down to `leaf`."""
        return tuple(task for task, _ in reversed(self.levels(leaf)))

    def paths(self, task: Task) -> list[tuple[Label, ...]]:
        """Each label with its ancestors, from the top. Two nodes may share a name, not a path."""
        levels = reversed(self.levels(task))
        return list(zip(*([level.labels[i] for i in up] for level, up in levels), strict=True))

    @property
    def output_names(self) -> dict[str, str]:
        """A network's name for each task's output: the task's own, wherever Keras accepts it."""
        names: dict[str, str] = {}
        taken = {"tokens", "states", "domain", "picture", "embedding", "features", "bert"}
        for task in self.tasks:
            name = re.sub(r"[^A-Za-z0-9_]+", "_", task.name).strip("_") or "task"
            while name in taken:
                name += "_"
            names[task.name] = name
            taken.add(name)
        return names

    def per_domain(self) -> Schema:
        """The same problem with a task, and so an output layer, for each domain and column."""
        if not self.domains:
            return self
        tasks = [
            self._within_domain(task, domain)
            for domain in range(1, len(self.domains) + 1)
            for task in self.tasks
            if task.label_set_by_domain[domain] != NO_LABEL_SET
        ]
        return dataclasses.replace(self, tasks=tuple(tasks), needs_domain=False)

    def _within_domain(self, task: Task, domain: int) -> Task:
        def name(of: Task) -> str:
            return self.domains[domain - 1] + (f"/{of.name}" if len(self.tasks) > 1 else "")

        def kept(of: Task) -> tuple[int, ...]:
            return of.label_sets[of.label_set_by_domain[domain]]

        parent = None if task.parent is None else self[task.parent]
        return dataclasses.replace(
            task,
            name=name(task),
            labels=tuple(task.labels[i] for i in kept(task)),
            counts=tuple(task.counts[i] for i in kept(task)),
            label_sets=(tuple(range(len(kept(task)))),),
            domain_sets=(),
            one_sided=(),
            parent=name(parent) if parent else None,
            parents=tuple(kept(parent).index(task.parents[i]) for i in kept(task) if parent),
            domain=domain,
        )

    def to_config(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Schema:
        def frozen(value: Any) -> Any:
            return tuple(map(frozen, value)) if isinstance(value, list | tuple) else value

        def fields(mapping: dict[str, Any]) -> dict[str, Any]:
            return {key: frozen(value) for key, value in mapping.items()}

        tasks = tuple(Task(**fields(task)) for task in config["tasks"])
        return cls(**fields(config | {"tasks": tasks}))
