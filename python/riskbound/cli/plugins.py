"""`riskbound plugins`."""

from typing import Any

from riskbound.cli import console, options
from riskbound.contracts import Loss, Plugin, offers
from riskbound.engine.plan import Method, plan
from riskbound.plugins import Entry, as_family, as_task, registry, tasks_named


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
        (
            [row["name"], row["kind"], row["route"], row["source"], ", ".join(row["tasks"])]
            for row in rows
        ),
    )
    console.say(f"\ntasks: {', '.join(known.task_names)}")
    for error in errors:
        console.say(f"error: {error}")


def _described(entry: Entry) -> dict[str, Any]:
    plugin = entry.plugin
    try:
        instance = plugin if isinstance(plugin, Plugin) else plugin.instances()[0]
        tasks, route = list(instance.tasks), _route(instance)
    except Exception:  # It needs parameters, or is broken, which `check` will explain.
        tasks = list(map(str, plugin.task if isinstance(plugin.task, tuple) else [plugin.task]))
        route = "unknown"
    return {
        "name": plugin.name,
        "kind": plugin.kind,
        "tasks": tasks,
        "route": route,
        "source": entry.source,
    }


def _route(plugin: Any) -> str:
    """The quickest route that the plugin allows, if its loss or family rules none out."""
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
