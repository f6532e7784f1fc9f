"""`riskbound plugins` and `riskbound check`."""

from typing import Annotated, Any

import typer

from riskbound.cli import console
from riskbound.cli.failures import ExitCode
from riskbound.cli.options import Json
from riskbound.cli.params import Params, configured
from riskbound.contracts import Loss, Plugin, offers
from riskbound.engine.plan import plan
from riskbound.plugins import Entry, as_family, as_task, registry, tasks_named


def plugins(as_json: Json = False) -> None:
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
        if chosen.is_learn_then_test:
            routes.append("learn-then-test")
        else:
            routes.append("scan" if chosen.has_steps else "black-box")
    return " or ".join(dict.fromkeys(routes))


def check(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A loss or a family.")],
    param: Params = None,
    max_examples: Annotated[int, typer.Option(help="How many batches to draw.")] = 150,
    seed: Annotated[int, typer.Option(help="Another seed draws other batches.")] = 0,
) -> None:
    """Test whether a loss or a family keeps the laws that the guarantee needs."""
    from riskbound.testing.checks import Checker
    from riskbound.testing.subjects import find, instances_of

    failures = []
    for plugin in find(name):
        instances = instances_of(configured(plugin, param) if param else plugin)
        checker = Checker(instances, max_examples=max_examples, seed=seed)
        console.say(instances[0])
        for law in checker.laws:
            failure = checker.failure(law)
            console.say(f"  {'FAILED' if failure else 'ok':8}{law.name:18}{law.statement}")
            if failure:
                failures.append(failure)
    if not failures:
        console.say("No law was broken.")
        return
    # One fault often breaks later laws as well, so the first tells the most.
    console.say(f"\n{failures[0]()}")
    raise typer.Exit(ExitCode.FAILED_CHECK)
