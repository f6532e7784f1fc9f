"""`riskbound plugins` and `riskbound check`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from riskbound.cli import console, options
from riskbound.cli.failures import ExitCode
from riskbound.cli.input_files import InputFiles
from riskbound.cli.params import Params, assign, configured
from riskbound.cli.plugin_tasks import tasks_of
from riskbound.cli.reading_options import ReadingOptions
from riskbound.contracts import Loss, Plugin, offers
from riskbound.data.settling import SchemaOptions
from riskbound.engine.plan import Method, plan
from riskbound.errors import InputError
from riskbound.io import FileData
from riskbound.plugins import Entry, as_family, as_task, registry, tasks_named

if TYPE_CHECKING:
    from riskbound.testing.checks import Checker
    from riskbound.testing.search import Failure


def plugins(as_json: options.Json = False) -> None:
    """List the losses, families and tasks, and the plugins that failed to load."""
    known = registry()
    rows: list[dict[str, Any]] = []
    errors = list(known.failures.values())
    for kind in ("loss", "family"):
        for name in known.names(kind):
            entries = known.entries[kind, name]
            rows += map(_described, entries)
            if len(entries) > 1:
                sources = " and ".join(entry.source for entry in entries)
                errors.append(f"The {kind} {name!r} is claimed by {sources}")
    if as_json:
        console.say_json({"plugins": rows, "tasks": known.task_names, "errors": errors})
        return
    console.say_table(
        ["name", "kind", "route", "source", "tasks"],
        ([r["name"], r["kind"], r["route"], r["source"], ", ".join(r["tasks"])] for r in rows),
    )
    console.say(f"\ntasks: {', '.join(known.task_names)}")
    for error in errors:
        console.say(f"error: {error}")


def _described(entry: Entry) -> dict[str, Any]:
    plugin = entry.plugin
    try:
        instance = plugin if isinstance(plugin, Plugin) else plugin.instances()[0]
        tasks, way = list(instance.tasks), _route(instance)
    except Exception:  # It needs parameters, or is broken, which `check` will explain.
        tasks = list(map(str, plugin.task if isinstance(plugin.task, tuple) else [plugin.task]))
        way = "unknown"
    return {
        "name": plugin.name,
        "kind": plugin.kind,
        "tasks": tasks,
        "route": way,
        "source": entry.source,
    }


def _route(plugin: Any) -> str:
    """The quickest route that it allows, given a partner that allows all."""
    if not isinstance(plugin, Loss):
        return "scan" if offers(plugin, "levels") or offers(plugin, "label_levels") else "black-box"
    routes = []
    for task in map(as_task, tasks_named(plugin.tasks)):
        chosen = plan([plugin], as_family(task.plain_family(None)), task)
        if chosen.method != Method.SEARCH:
            routes.append(chosen.method.name.lower().replace("_", "-"))
        else:
            routes.append("scan" if chosen.has_steps else "black-box")
    return " or ".join(dict.fromkeys(routes))


def check(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A loss or a family.")],
    *,
    param: Params = None,
    task: Annotated[str | None, typer.Option(metavar="NAME", help="Check this task alone.")] = None,
    max_examples: Annotated[int, typer.Option(help="How many batches to try.")] = 150,
    seed: Annotated[int, typer.Option(help="Another seed tries other batches.")] = 0,
    data: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Check on these labelled examples, not on drawn ones."),
    ] = None,
    scores: options.Scores = None,
    labels: options.Labels = None,
    file_format: options.FileFormat = None,
    label_columns: options.LabelColumns = None,
    score_columns: options.ScoreColumns = None,
    id_column: options.IdColumn = None,
    group_column: options.GroupColumn = None,
    unit_column: options.UnitColumn = None,
    skip_unlabelled: options.SkipUnlabelled = False,
    mask_threshold: options.MaskThreshold = None,
    mask_name: options.MaskName = None,
    skip_unpaired: options.SkipUnpaired = False,
    min_relevance: options.MinRelevance = None,
    classes: options.Classes = None,
    ignore: options.Ignore = None,
    background: options.Background = None,
    class_axis: options.ClassAxis = None,
) -> None:
    """Test whether a loss or a family keeps the laws that the guarantee needs."""
    from riskbound.testing.checks import Checker
    from riskbound.testing.subjects import find, instances_of
    from riskbound.testing.user_data import UserData

    files = InputFiles(
        data=data,
        scores=scores,
        labels=labels,
        format=file_format,
        label_columns=label_columns or (),
        id_column=id_column,
        group_column=group_column,
        score_columns=score_columns,
        unit_column=unit_column,
        skip_unlabelled=skip_unlabelled,
        mask_threshold=mask_threshold,
        mask_name=mask_name,
        skip_unpaired=skip_unpaired,
        min_relevance=min_relevance,
    )
    reading = ReadingOptions(
        classes=classes, ignore=ignore, background=background, class_axis=class_axis
    )
    has_data = data is not None or scores is not None
    describes_data = reading != ReadingOptions()
    if not has_data and (describes_data or files != InputFiles(data=None, scores=None)):
        raise InputError("the input options say how to read a file, so give --data or --scores too")
    failures = []
    for plugin in find(name):
        if has_data:
            (recipe,) = assign([plugin], param)
            only_arrays = FileData(scores=(), arrays=files.arrays())
            tasks = [as_task(task)] if task else tasks_of([recipe.innermost], only_arrays)
            needs = recipe.needs(only_arrays)
            examples, described = reading.read_examples(files.with_extras(needs), tasks)
            instances = [recipe.make(examples.data)]
            read, extras = examples.data, dict(examples.data.extras) or None
            own = UserData(read.scores, read.labels, SchemaOptions.of(**described), extras)
            with examples.naming_examples():
                checker = Checker(
                    instances, task=task, data=own, max_examples=max_examples, seed=seed
                )
        else:
            instances = instances_of(configured(plugin, param) if param else plugin)
            checker = Checker(instances, task=task, max_examples=max_examples, seed=seed)
        failures += _run_laws(checker)
    if not failures:
        console.say("No law was broken.")
        return
    # One fault often breaks later laws as well, so the first tells the most.
    console.say(f"\n{failures[0]()}")
    raise typer.Exit(ExitCode.FAILED_CHECK)


def _run_laws(checker: "Checker") -> list["Failure"]:
    """Print a line for each law as it is tested."""
    console.say(checker.instances[0])
    for sample in checker.samples:
        console.say(f"  on {sample}")
    failures = []
    for law in checker.laws:
        if checker.is_skipped(law):
            status = "skipped"
        elif failure := checker.failure(law):
            status = "FAILED"
            failures.append(failure)
        else:
            status = "ok"
        console.say(f"  {status:8}{law.name:18}{law.statement}")
    for caution in checker.cautions:
        console.note(f"warning: {caution}")
    return failures
