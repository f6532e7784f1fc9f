"""Turning outputs into sets at the certified λ."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from riskbound import arrays, threads
from riskbound.arrays import Array
from riskbound.certificate.contents import Contents
from riskbound.contracts import Family, check_declarations, offers, signed_levels
from riskbound.data.columns import Column, is_dask
from riskbound.data.examples import CHUNK
from riskbound.data.labels import distinct, positions
from riskbound.data.layout import Layout
from riskbound.data.pieces import numbered, outputs_for, read_only
from riskbound.errors import InputError, PluginError
from riskbound.scoring import sets_of

_LONGEST_CALL = 1 << 31
"""Elements that the core may take in one call and still answer Ctrl-C in time."""


class Rule:
    """A family with its λ̂, or one for each group or class. It needs no loss."""

    def __init__(self, contents: Contents) -> None:
        if contents.family is None or contents.layout is None:
            raise InputError(
                "this certificate was made from a table of losses, so it has no family to make "
                "sets with; use its .lam in your own code"
            )
        self.family: Family = contents.family.plugin
        self.layout: Layout = contents.layout
        self.grouping = contents.grouping
        self.names: list[Any] = list(contents.results)
        self.lams = [result.lam for result in contents.results.values()]
        # The safe end is imposed, as a family's sets at λ = ±∞ need not be full or empty.
        self._at_safe_end = np.array([not r.certified for r in contents.results.values()])

    def check_fit(self) -> None:
        """Refuse a family that cannot take the outputs that the layout describes."""
        check_declarations(self.family)
        if self.layout.task not in self.family.tasks:
            raise InputError(f"{self.family} does not take the task {self.layout.task!r}")
        if self.layout.task != "segmentation":  # Whose examples have no set shape.
            self.family.check(self.layout.outputs(self.layout.no_examples()))

    def codes(self, groups: Any, count: int) -> Array | None:
        """Each example's position among the calibrated groups."""
        if self.grouping != "group":
            if groups is None or (self.grouping and isinstance(groups, str) and groups == "class"):
                return None
            raise InputError("this certificate was not calibrated on groups; leave out groups=")
        if groups is None:
            raise InputError("this certificate has a λ for each group; pass groups= as well")
        values = arrays.to_array(groups, "groups")
        if values.shape not in ((), (count,)):
            raise InputError(f"groups has the shape {values.shape}, but there are {count} examples")
        values = np.broadcast_to(values, count)
        found, codes = distinct(values, "groups")
        lookup = positions(found, self.names)
        if (lookup < 0).any():
            why = "no such group was calibrated, so it has no λ"
            arrays.reject(lookup[codes] < 0, values, "groups", why)
        return lookup[codes]

    def sets(self, outputs: Array, codes: Array | None) -> Array:
        """The sets of outputs that are in the layout already."""
        if self.grouping is None or not len(outputs):
            return sets_of(self.family, outputs, self.lams[0], self.layout.task)
        if self.grouping == "class" or codes is None:
            return self._sets_by_class(outputs)
        order = np.argsort(codes, kind="stable")
        parts = [
            numbered(rows, self._sets_in_group, outputs[rows], codes[rows[0]])
            for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
        ]
        sets = np.empty((len(outputs), *parts[0].shape[1:]), parts[0].dtype)
        sets[order] = np.concatenate(parts)
        return sets

    def _sets_in_group(self, outputs: Array, group: int) -> Array:
        sets = sets_of(self.family, outputs, self.lams[group], self.layout.task)
        if not self._at_safe_end[group]:
            return sets
        full = self.lams[group] > 0
        if sets.dtype == np.bool_:
            return np.full_like(sets, full)
        return np.full_like(sets, (-np.inf, np.inf) if full else (np.inf, -np.inf))

    def _sets_by_class(self, outputs: Array) -> Array:
        if not offers(self.family, "levels"):
            columns = range(len(self.lams))
            return np.stack([self._sets_in_group(outputs, k)[:, k] for k in columns], axis=1)
        arrays.check_no_nan(outputs, "outputs")
        values, negate = signed_levels(self.family, outputs)
        if values is not outputs:
            arrays.check_no_nan(values, f"the levels array of {self.family}", PluginError)
        lams = np.array(self.lams)
        sets: Array = values >= -lams if negate else values <= lams
        sets[:, self._at_safe_end] = lams[self._at_safe_end] > 0
        return sets

    def predict(self, outputs: Any, groups: Any = None) -> Any:
        """The sets of outputs in any form that users may give."""
        if type(outputs) is not np.ndarray:
            return self._predict_other(outputs, groups)
        if outputs.shape == (0,):  # An empty list has no other axes to show.
            outputs = self.layout.no_examples()
        if outputs.ndim == self.layout.ndim - 1:
            return self.predict(outputs[None], groups)[0]
        if not outputs.ndim:
            raise InputError(f"outputs must be an array of examples, got {outputs!r}")
        codes = self.codes(groups, len(outputs))
        if outputs.size <= CHUNK // 4:
            return self._predict_array(outputs, codes)
        threads.configure()
        if outputs.size <= _LONGEST_CALL and self._reads_in_place(outputs):
            return self._predict_array(outputs, codes)
        return self._predict_in_chunks(Column(outputs, "outputs"), codes)

    def _reads_in_place(self, outputs: Array) -> bool:
        if self.grouping or self.layout.class_axis or not arrays.is_native(outputs):
            return False
        first = outputs_for(self.family, self.layout, outputs[:1])
        return offers(self.family, "scores") and self.family.scores(first) is first

    def _predict_array(self, outputs: Array, codes: Array | None) -> Array:
        arranged = read_only(outputs_for(self.family, self.layout, outputs))
        return self.layout.restore(self.sets(arranged, codes), outputs.shape)

    def _predict_other(self, outputs: Any, groups: Any) -> Any:
        if np.isscalar(outputs) or getattr(outputs, "shape", None) == ():
            return self.predict(arrays.to_array(outputs, "outputs"), groups)
        column = Column(outputs, "outputs")
        if column.in_memory:
            return self.predict(column.data, groups)
        count = column.shape[0]
        if is_dask(outputs):
            return self._predict_lazily(outputs, groups)
        codes = self.codes(groups, count)
        if not column.is_list:
            return self._predict_in_chunks(column, codes)
        predict = self._predictor(lambda rows: column.item(rows.start), codes)
        return [predict(range(row, row + 1))[0] for row in range(count)]

    def _predictor(
        self, read: Callable[[range], Array], codes: Array | None
    ) -> Callable[[range], Array]:
        def predict(rows: range) -> Array:
            part = None if codes is None else codes[rows.start : rows.stop]
            return numbered(rows, self._predict_array, read(rows), part)

        return predict

    def _predict_in_chunks(self, column: Column, codes: Array | None) -> Array:
        count, predict = column.shape[0], self._predictor(column.take, codes)
        like = predict(range(min(count, 1)))
        sets = np.empty((count, *like.shape[1:]), like.dtype)

        def fill(rows: range) -> None:
            sets[rows.start : rows.stop] = predict(rows)

        length = max(1, CHUNK // max(1, math.prod(column.shape[1:])))
        chunks = [range(count)[start : start + length] for start in range(0, count, length)]
        list(threads.map_in_order(fill, chunks))
        return sets

    def _predict_lazily(self, outputs: Any, groups: Any) -> Any:
        from riskbound.data.cluster import map_examples

        if not is_dask(groups):
            codes = self.codes(groups, len(outputs))
            groups = None if codes is None else np.array(self.names, object)[codes]
        sample = self.layout.outputs(np.empty((0, *outputs.shape[1:]), outputs.dtype))
        like = self.layout.restore(self.sets(sample, None), (0, *outputs.shape[1:]))
        return map_examples(self.predict, outputs, groups, like)
