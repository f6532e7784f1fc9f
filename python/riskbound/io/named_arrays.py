"""What an .npz, a Zarr store and an HDF5 file have in common: arrays that go by names."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from riskbound.errors import InputError
from riskbound.io.side_columns import SideColumns
from riskbound.support.arrays import Array, Shape
from riskbound.support.names import Coded, coded, listed

LABEL_NAMES = ("labels", "label")


def place_of(path: Path, name: str) -> str:
    return f"{path}, array {name!r}"


class NamedArrays(Mapping[str, Array]):
    """The arrays of one file, each read when it is looked up."""

    def __init__(self, path: Path, shapes: Mapping[str, Shape]) -> None:
        self.path, self.shapes = path, shapes

    def scores(self, name: str) -> Array:
        """The array of scores, which may stay on disk until it is sliced."""
        return self[name]

    def labels(self, name: str) -> Array:
        """The array of labels, which may stay on disk until it is sliced."""
        return self[name]

    def verify_the_rest(self) -> None:
        """Check the arrays that have not been read, where damage to one casts doubt on all."""

    def place(self, name: str) -> str:
        return place_of(self.path, name)

    def __len__(self) -> int:
        return len(self.shapes)

    def __iter__(self) -> Iterator[str]:
        return iter(self.shapes)

    def __contains__(self, name: object) -> bool:
        return name in self.shapes

    def name_of(self, names: Sequence[str], *, or_only: bool = False) -> str:
        """The first of `names` that is there; with `or_only`, a lone array of any name."""
        for name in names:
            if name in self:
                return name
        if or_only and len(self) == 1:
            return next(iter(self))
        raise InputError(
            f"{self.path} has no array {names[0]!r}. It has {listed(list(self)) or 'none'}"
        )

    def text(self, name: str) -> Array:
        """An array of one axis, as Python strings."""
        array = self[name]
        if array.ndim != 1:
            raise InputError(f"{self.place(name)} must have one axis, but has shape {array.shape}")
        # Rows that share an id then share one string, and only the different ids are spelled.
        if (found := self.coded(name)) is not None:
            return np.array(found.names, object).take(found.codes)
        try:
            text = np.strings.decode(array) if array.dtype.kind == "S" else array.astype(str)
        except (TypeError, ValueError) as error:
            raise InputError(f"{self.place(name)} is not UTF-8 text ({error})") from error
        return np.asarray(text, object)

    def coded(self, name: str) -> Coded | None:
        """Its different texts and each row's position among them, if it has integers or text."""
        array = self[name]
        if array.ndim != 1 or array.dtype.kind not in "iuU":
            return None
        found = coded(np.asarray(array), name)
        return Coded(list(map(str, found.names)), found.codes)

    def side_columns(self, used: Collection[str]) -> SideColumns:
        """The arrays beside the scores and labels, which are `used` and hold the examples."""
        names, shapes = list(self), self.shapes
        rows = [shapes[name][:1] for name in used]
        return SideColumns(
            path=self.path,
            headers=names,
            spare=[
                at
                for at, name in enumerate(names)
                if name not in (*used, *LABEL_NAMES, "scores", "class_names")
                and len(shapes[name]) == 1
                and shapes[name] in rows
            ],
            text=lambda at: self.text(names[at]),
            coded=lambda at: self.coded(names[at]),
            numbers=lambda at: self[names[at]],
            values=lambda at: self[names[at]],
            error=lambda row, at, problem: InputError(
                f"{self.place(names[at])}, example {row}: {problem}"
            ),
        )
