"""The tasks that the chosen plugins take, which say how a file's labels are to be read."""

from collections.abc import Sequence

from riskbound.cli.params import Recipe
from riskbound.contracts import ANY_TASK, Task
from riskbound.io import FileData, LabelKind
from riskbound.plugins import as_task, tasks_named
from riskbound.tasks.grades import Cascade, GradedAnswer, GradedLists, GradedMultilabel
from riskbound.tasks.intervals import MultiOutput
from riskbound.tasks.masks import Binary

_WITH_NUMBERS = (GradedAnswer, Cascade, GradedLists, GradedMultilabel, MultiOutput)
"""Their labels are numbers, and their scores are not the bounds of an interval."""


def common_tasks(recipes: Sequence[Recipe], only_arrays: FileData) -> list[Task]:
    """The tasks that all these plugins take, as far as is known before the examples are read."""
    declared = [set(tasks_named(recipe.tasks(only_arrays) or ANY_TASK)) for recipe in recipes]
    every = [as_task(name) for name in tasks_named(ANY_TASK)]
    shared = [task for task in every if all(task.name in names for names in declared)]
    # A family also serves the tasks whose outputs are like those of its own.
    return shared or [
        task
        for task in every
        if all({task.name, task.same_outputs_as} & names for names in declared)
    ]


def label_kind_of(task: Task) -> LabelKind | None:
    return "numbers" if isinstance(task, _WITH_NUMBERS) else task.table_labels


def common_label_kind(tasks: Sequence[Task]) -> LabelKind | None:
    """What a table's labels must be to suit these tasks; None if only its cells can tell."""
    kind_of = {task.name: label_kind_of(task) for task in tasks}
    kinds = set(kind_of.values()) - {None}
    # Regression gives way to several outputs once the labels turn out to be several.
    if len(kinds) > 1:
        kinds.discard("numbers")
    if kinds == {"one-class", "classes"}:
        # A binary task has one score column, and so has no say about labels for several.
        takes_lists = any(kind_of[name] == "classes" for name in kind_of.keys() - {Binary.name})
        return "classes" if takes_lists else "one-class"
    return kinds.pop() if len(kinds) == 1 else None


def in_order_for(tasks: Sequence[Task], label_columns: Sequence[str]) -> Sequence[str]:
    """The label columns as a task needs them, such as a cascade's cheap model first."""
    for task in tasks:
        if (order := task.order_label_columns(label_columns)) is not None:
            return [label_columns[at] for at in order]
    return label_columns
