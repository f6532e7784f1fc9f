"""`riskbound check`."""

from typing import TYPE_CHECKING, Annotated

import typer

from riskbound.cli import console
from riskbound.cli.failures import ExitCode
from riskbound.cli.input_files import InputFiles
from riskbound.cli.params import Params, Recipe, assign, configured
from riskbound.cli.plugin_tasks import common_tasks
from riskbound.cli.reading_options import ReadingOptions
from riskbound.cli.shared_options import with_optional_examples
from riskbound.data.settling import SchemaOptions
from riskbound.errors import InputError
from riskbound.plugins import as_task

# The checks need an extra, and the help must work without it, so they are imported when they run.
if TYPE_CHECKING:
    from riskbound.testing.checks import Checker
    from riskbound.testing.search import Failure


@with_optional_examples
def check(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A loss or a family.")],
    files: InputFiles,
    *,
    reading: ReadingOptions,
    param: Params = None,
    task: Annotated[str | None, typer.Option(metavar="NAME", help="Check this task alone.")] = None,
    max_examples: Annotated[int, typer.Option(help="How many batches to try.")] = 150,
    seed: Annotated[int, typer.Option(help="Another seed tries other batches.")] = 0,
) -> None:
    """Test whether a loss or a family keeps the laws that the guarantee needs."""
    from riskbound.testing.checks import Checker
    from riskbound.testing.subjects import find, instances_of

    has_data = files.data is not None or files.scores is not None
    has_input_options = reading != ReadingOptions() or files != InputFiles(data=None, scores=None)
    if has_input_options and not has_data:
        raise InputError("the input options say how to read a file, so give --data or --scores too")
    failures = []
    for plugin in find(name):
        if has_data:
            (recipe,) = assign([plugin], param)
            checker = _checker_on_files(recipe, files, reading, task, max_examples, seed)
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


def _checker_on_files(
    recipe: Recipe,
    files: InputFiles,
    reading: ReadingOptions,
    task: str | None,
    max_examples: int,
    seed: int,
) -> "Checker":
    from riskbound.testing.checks import Checker
    from riskbound.testing.user_data import UserData

    only_arrays = files.only_arrays()
    tasks = [as_task(task)] if task else common_tasks([recipe.innermost], only_arrays)
    examples, described = reading.read_examples(files.with_extras(recipe.needs(only_arrays)), tasks)
    data = examples.data
    plugin = recipe.make(data)
    extras = dict(data.extras) or None
    user_data = UserData(data.scores, data.labels, SchemaOptions.of(**described), extras)
    with examples.naming_examples():
        return Checker([plugin], task=task, data=user_data, max_examples=max_examples, seed=seed)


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
