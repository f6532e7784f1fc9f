"""Fuzz the parsers in tests/fuzz/targets.py, under a cap on memory and on the time of each input.

Each target runs in a child process, which is started again if an input kills it. The first input
that fails in each place is saved with its traceback, and the exit code is then 1. It needs Linux.
"""

import argparse
import faulthandler
import hashlib
import multiprocessing
import os
import random
import resource
import sys
import tempfile
import time
import traceback
from contextlib import nullcontext
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))


def parse_arguments(names: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=names, help=f"any of {', '.join(names)}")
    parser.add_argument("--seconds", type=float, default=60, help="for each target")
    parser.add_argument("--input-seconds", type=float, default=10, help="for each input")
    parser.add_argument("--megabytes", type=int, default=2048, help="for the child process")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--guided", action="store_true", help="by coverage; it needs atheris")
    parser.add_argument("--out", type=Path, default=ROOT / "build" / "fuzz")
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(names):
        parser.error(f"there is no target {', '.join(sorted(unknown))}")
    return arguments


class Campaign:
    """One target's run. The child counts in shared memory, as it may die at any moment."""

    def __init__(self, name: str, arguments: argparse.Namespace, folder: Path) -> None:
        self.name, self.arguments, self.folder = name, arguments, folder
        self.executions = multiprocessing.RawValue("q", 0)
        self.seconds_spent = multiprocessing.RawValue("d", 0)

    def run(self, file_name: str) -> None:
        while self.seconds_spent.value < self.arguments.seconds:
            before = self.executions.value
            child = multiprocessing.Process(target=self.in_child)
            child.start()
            child.join()
            log = (self.folder / "log").read_text(errors="replace")
            if self.executions.value == before:
                sys.exit(f"{self.name} failed before its first mutation:\n{log}")
            if child.exitcode:
                data = (self.folder / file_name).read_bytes()
                self.save(f"died-{hashlib.sha256(data).hexdigest()[:8]}", data, log[-4000:])

    def save(self, place: str, data: bytes, explanation: str) -> None:
        path = self.arguments.out / f"{self.name}.{place}.input"
        if not path.exists():
            path.write_bytes(data)
            path.with_suffix(".txt").write_text(explanation, errors="replace")

    def in_child(self) -> None:
        with (self.folder / "log").open("w") as log:
            os.dup2(log.fileno(), sys.stderr.fileno())
        faulthandler.enable()
        limit = self.arguments.megabytes << 20
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
        if self.arguments.guided:
            import atheris
        with atheris.instrument_imports(["riskbound"]) if self.arguments.guided else nullcontext():
            from fuzz.targets import TARGETS

            self.target = TARGETS[self.name]
            seeds = self.target.seeds()
            # This imports the readers, which must not count towards an input's time.
            for seed in seeds:
                self.target.accepts(seed, self.folder)
        self.started = time.monotonic() - self.seconds_spent.value
        rng = random.Random(f"{self.arguments.seed} {self.executions.value}")
        if self.arguments.guided:
            self.follow_coverage(seeds, rng)
        while True:
            self.execute(self.target.mutated(rng.choice(seeds), rng))

    def follow_coverage(self, seeds: list[bytes], rng: random.Random) -> None:
        import atheris

        from fuzz.targets import LONGEST_INPUT

        corpus = self.folder / "corpus"
        corpus.mkdir(exist_ok=True)
        for number, seed in enumerate(seeds):
            (corpus / str(number)).write_bytes(seed)

        def mutate(data: bytes, _longest: int, _seed: int) -> bytes:
            return self.target.mutated(data or seeds[0], rng)

        # The limits and the saving are this script's, so libFuzzer's own are put out of reach.
        flags = ["-timeout=86400", "-rss_limit_mb=0", "-cross_over=0", f"-max_len={LONGEST_INPUT}"]
        flags += [f"-seed={rng.randrange(1, 2**31)}", f"-artifact_prefix={self.folder}/"]
        atheris.Setup([sys.argv[0], str(corpus), *flags], self.execute, custom_mutator=mutate)
        atheris.Fuzz()

    def execute(self, data: bytes) -> None:
        self.executions.value += 1
        # Its timer runs outside the interpreter, and so also stops a loop in Rust or in Arrow.
        faulthandler.dump_traceback_later(self.arguments.input_seconds, exit=True)
        try:
            self.target.accepts(data, self.folder)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # A panic in Rust is no `Exception`.
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{type(error).__name__}-{Path(frame.filename).stem}-{frame.lineno}"
            self.save(place, data, traceback.format_exc())
        faulthandler.cancel_dump_traceback_later()
        self.seconds_spent.value = time.monotonic() - self.started
        if self.seconds_spent.value >= self.arguments.seconds:
            os._exit(0)  # libFuzzer takes any other way out for a crash.


def main() -> int:
    from fuzz.targets import TARGETS

    arguments = parse_arguments(list(TARGETS))
    arguments.out.mkdir(parents=True, exist_ok=True)
    # Arrow's own allocator reserves gigabytes that it never uses, and the cap would count them.
    os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"
    multiprocessing.set_start_method("spawn")
    failures = 0
    for name in arguments.targets:
        with tempfile.TemporaryDirectory() as folder:
            campaign = Campaign(name, arguments, Path(folder))
            campaign.run(TARGETS[name].file_name)
        saved = sorted(arguments.out.glob(f"{name}.*.input"))
        print(f"{name}: {campaign.executions.value:,} inputs, {len(saved)} failing", flush=True)
        for path in saved:
            print(f"  {path}", flush=True)
        failures += len(saved)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
