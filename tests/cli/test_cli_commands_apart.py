"""Each command is imported on its own, and `check` shares its input options with `calibrate`."""

import subprocess
import sys

import pytest
import typer

from riskbound.cli import app
from riskbound.cli.commands import COMMANDS

LISTS_MODULES = """
import atexit, sys
from riskbound.cli import main

atexit.register(lambda: print(*sys.modules))
main()
"""


def run(line):
    command = [sys.executable, "-c", LISTS_MODULES, *line.split()]
    return subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")


def test_calibrate_imports_no_other_command(pets):
    done = run("calibrate pets.npz --loss miscoverage --max-risk 0.2 --json")
    assert done.returncode == 0, done.stderr
    modules = set(done.stdout.splitlines()[-1].split())
    imported = {name for name in COMMANDS if f"riskbound.cli.{name}" in modules}
    assert imported == {"calibrate", "show"}
    assert modules.isdisjoint({"riskbound.api.monitor", "riskbound.api.compare"})


def test_a_mistyped_command_is_compared_with_all():
    done = run("calibrat")
    assert done.returncode == 2
    assert "riskbound.cli.calibrate" in done.stdout.split()


def test_check_has_the_input_options_of_calibrate():
    commands = typer.main.get_command(app).commands
    calibrate, check = (
        {option.name for option in commands[name].params if option.rich_help_panel == "Input"}
        for name in ("calibrate", "check")
    )
    assert calibrate - check == {"scheduler"}


def test_check_reads_a_long_table(shell, frame):
    frame = frame.rename_axis("id").reset_index()
    frame.melt(["id", "label"], var_name="animal", value_name="score").to_csv("a.csv", index=False)
    printed = shell.run("check aps --data a.csv --id-column id --class-column animal").stdout
    assert "on all 600 examples, as multiclass" in printed


@pytest.mark.parametrize("option", ["--sheet first", "--ignore 255", "--polygons"])
def test_an_input_option_of_check_needs_data(shell, option):
    assert "give --data" in shell.error(f"check fnr {option}")
