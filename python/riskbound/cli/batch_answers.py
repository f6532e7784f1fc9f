"""What the user has said about some of a monitor's batches, with --count and --pass-over."""

import glob
from collections.abc import Sequence
from pathlib import Path

from riskbound.cli.batch_files import BatchFiles
from riskbound.errors import InputError
from riskbound.io.parts import is_pattern


class BatchAnswers:
    """The paths given to --count and --pass-over. Each applies only to the files it names."""

    def __init__(self, count: Sequence[Path], pass_over: Sequence[Path]) -> None:
        self._given = {
            option: {path: _matches(path) for path in paths}
            for option, paths in {"--count": count, "--pass-over": pass_over}.items()
        }
        self._count: set[Path] = set().union(*self._given["--count"].values())
        self._pass_over: set[Path] = set().union(*self._given["--pass-over"].values())

    def check(self, batches: Sequence[BatchFiles]) -> None:
        """Refuse an answer that would do nothing, as after a typing error."""
        paths = {batch.real_path for batch in batches}
        for option, given in self._given.items():
            for path, matches in given.items():
                has_folder = any(match.is_dir() for match in matches)
                if not paths.isdisjoint(matches) or (has_folder and option == "--count"):
                    continue
                if has_folder:
                    raise InputError(
                        f"--pass-over {path} is a folder, which may hold new examples too. Name "
                        "the files, or give a glob that matches them"
                    )
                raise InputError(f"{option} {path} names none of the files that were given")
        if both := paths & self._count & self._pass_over:
            raise InputError(f"both --count and --pass-over name {min(both)}")

    def passes_over(self, batch: BatchFiles) -> bool:
        return batch.real_path in self._pass_over

    def counts_by_name(self, batch: BatchFiles) -> bool:
        return batch.real_path in self._count

    def counts(self, batch: BatchFiles) -> bool:
        """Whether --count names the batch, or a folder above it."""
        return self.counts_by_name(batch) or not self._count.isdisjoint(batch.real_path.parents)


def _matches(path: Path) -> set[Path]:
    if not is_pattern(path):
        return {path.resolve()}
    return {Path(match).resolve() for match in glob.glob(str(path), recursive=True)}  # noqa: PTH207
