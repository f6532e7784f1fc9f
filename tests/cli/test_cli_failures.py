"""Messages, exit codes and what a failed run leaves behind, also in real processes."""

import json
import os
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import riskbound as rb

GOAL = "--loss miscoverage --max-risk 0.2"
posix_only = pytest.mark.skipif(
    os.name != "posix", reason="needs POSIX links, signals or terminals"
)


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def register_loss(act):
    class Acts(rb.Loss):
        name = "acts"
        task = "multiclass"

        def __call__(self, labels, sets):
            act()
            return 1.0 - sets[np.arange(len(sets)), labels]

    rb.register(Acts)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"calibrate nothing.npz {GOAL}", "nothing.npz does not exist"),
        (f"calibrate {GOAL}", "--scores"),
        ("calibrate pets.npz --loss fnr", "max-risk"),
        ("calibrate pets.npz --loss fnrr --max-risk 0.1", "Did you mean 'fnr'"),
        (f"calibrate pets.npz {GOAL} --bound gafke", "Did you mean 'gaffke'"),
        (f"calibrate pets.npz {GOAL} --bound pinelis-utev", "--param cv="),
        (f"calibrate pets.npz {GOAL} --delta 0.9", "delta"),
        (f"calibrate pets.npz {GOAL} --loss fpr", "one --max-risk for each"),
        (f"calibrate pets.npz {GOAL} --per-class --group-column labels", "not both"),
        (f"calibrate pets.npz {GOAL} --per-class --plot p.png", "no groups"),
        (f"calibrate pets.npz {GOAL} --plot p.bmp", "png"),
        (f"calibrate pets.npz {GOAL} --plot p.png --out p.png", "both"),
        (f"calibrate nothing.npz {GOAL} --out no/c.json", "the folder no does not exist"),
        (f"calibrate nothing.npz {GOAL} --out .", "not a regular file"),
        (f"calibrate pets.npz {GOAL} --out ./pets.npz", "also an input"),
        (f"calibrate pets.npz {GOAL} --lambdas @grid.txt --out grid.txt", "also an input"),
        (f"calibrate --scores . --labels . {GOAL} --out c.json", "among the inputs"),
        (f"audit pets.npz {GOAL} {GOAL}", "one --loss"),
        (f"audit pets.npz {GOAL} --n-calibration 600", "--n-calibration"),
        ("show nothing.json", "nothing.json: No such file"),
        ("show pets.npz", "not JSON"),
    ],
)
def test_bad_input(shell, pets, line, message):
    Path("grid.txt").write_text("-0.5\n0\n")
    before = files()
    assert message in shell.error(f"{line} --json")
    assert files() == before


def test_not_certifiable(shell, pets):
    Path("c.json").write_text("precious")
    message = shell.error("calibrate pets.npz --loss fnr --max-risk 0.001 --out c.json --json", 3)
    assert message.startswith("not certifiable: ")
    assert Path("c.json").read_text() == "precious"


@posix_only
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_link_to_an_input_is_the_input(shell, pets, link):
    link("pets.npz", "c.json")
    assert "also an input" in shell.error(f"calibrate pets.npz {GOAL} --out c.json")


@pytest.mark.parametrize("out", ["sets.npy", "sets.csv", "sets.parquet"])
def test_a_late_error_names_its_example_and_harms_nothing(shell, pets, out, monkeypatch):
    monkeypatch.setattr("riskbound.certificate.rule.CHUNK", 30)
    shell.run(f"calibrate pets.npz {GOAL} --out c.json")
    pets[0][555, 1] = np.nan
    np.save("new.npy", pets[0])
    Path(out).write_text("precious")
    before = files()
    assert "new.npy, example 555: " in shell.error(f"predict c.json new.npy --out {out}")
    assert files() == before


@pytest.mark.parametrize(
    ("error", "code", "message"),
    [
        (ZeroDivisionError("oops"), 2, "oops"),
        (EOFError("oops"), 2, "oops"),
        (SystemExit(0), 2, "SystemExit"),
        (KeyboardInterrupt(), 130, "interrupted"),
    ],
)
def test_a_plugins_exception(shell, pets, error, code, message):
    def fail():
        raise error

    register_loss(fail)
    assert message in shell.error("calibrate pets.npz --loss acts --max-risk 0.2", code)


@pytest.mark.filterwarnings("default")
def test_a_plugins_chatter_stays_out_of_the_json(shell, pets):
    register_loss(lambda: (print("hello"), warnings.warn("careful", stacklevel=1)))
    result = shell.run("calibrate pets.npz --loss acts --max-risk 0.2 --json")
    assert json.loads(result.stdout)["n"] == 600
    assert "hello\nwarning: careful\n" in result.stderr


def test_a_missing_extra(shell, pets, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert '".[plots]"' in shell.error(f"calibrate pets.npz {GOAL} --plot p.png --out c.json")
    assert not Path("c.json").exists()


def test_users_text_stays_text(shell, pets):
    names = ["[bold]cat[/red]", "\x1b[2Jdog", ":bird:"]
    np.savez("d.npz", scores=pets[0], labels=pets[1], class_names=names)
    made = shell.run(f"calibrate d.npz {GOAL} --per-class --out c.json").stdout
    for text in (made, shell.run("evaluate c.json d.npz").stdout):
        assert all(name.replace("\x1b", r"\x1b") in text for name in names)
    assert r"[red]\x1b[2J.json" in shell.error("show [red]\x1b[2J.json")


def command(line):
    return [sys.executable, "-m", "riskbound", *line.split()]


@pytest.mark.slow
def test_a_real_run_imports_nothing_heavy_and_draws_no_bar(shell, pets):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1", "PYTHONIOENCODING": "ascii"}
    for line, expected in ((f"calibrate pets.npz {GOAL}", "lambda = "), ("demo", "fresh scans")):
        done = subprocess.run(command(line), capture_output=True, text=True, env=environment)
        assert done.returncode == 0
        assert expected in done.stdout
        lines = done.stderr.splitlines()
        assert all(line.startswith("import time:") for line in lines)
        imported = {line.rpartition("|")[2].strip() for line in lines}
        assert not imported & {
            "rich.console",
            "matplotlib",
            "pyarrow",
            "scipy",
            "hypothesis",
            "PIL",
        }


def test_version(shell):
    assert shell.run("--version").stdout == f"riskbound {rb.__version__}\n"


STALLS = """
import time
import riskbound as rb
from riskbound.cli import main

def stall(self, outputs):
    print("stalled", flush=True)
    time.sleep(60)

rb.families.Threshold.scores = stall
main()
"""


@pytest.mark.slow
@posix_only
@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_leaves_nothing_behind(shell, pets, stop, code):
    shell.run(f"calibrate pets.npz {GOAL} --out c.json")
    before = files()
    with subprocess.Popen(
        [sys.executable, "-c", STALLS, "predict", "c.json", "pets.npz", "--out", "sets.npy"],
        stderr=subprocess.PIPE,
        text=True,
        # A test run that was started in the background has SIGINT ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        assert process.stderr.readline() == "stalled\n"
        process.send_signal(stop)
        assert process.stderr.read() == "interrupted\n"
    assert process.returncode == code
    assert files() == before


@pytest.mark.slow
@posix_only
def test_a_terminal_gets_a_bar(shell, pets):
    shell.run(f"calibrate pets.npz {GOAL} --out c.json")
    screen, terminal = os.openpty()
    done = subprocess.run(
        command("predict c.json pets.npz --out sets.npy --json"),
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
    )
    os.write(terminal, b"the end")
    shown = b""
    while not shown.endswith(b"the end"):
        shown += os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
    assert b"600/600" in shown
    assert json.loads(done.stdout)["examples"] == 600
