"""A batch's sets at the certified λ."""

from functools import partial

import numpy as np

from riskbound.certificate.contents import Contents
from riskbound.certificate.precision import ScaledComparison
from riskbound.contracts import Family, Schema, offers
from riskbound.contracts.family import gives_scores
from riskbound.data.batch import GROUP, Batch
from riskbound.data.class_split import certified_columns
from riskbound.errors import InputError, with_row_numbers
from riskbound.plugins import check_declarations, tasks_of_family
from riskbound.plugins.state import private_copy
from riskbound.scoring.sets import (
    fullest_sets,
    highest_level,
    labelled_set_sizes,
    sets_at_lambdas,
    sets_at_one_lambda,
    signed_levels,
    uses_sets_at_lambdas,
)
from riskbound.support import floats, ragged
from riskbound.support.arrays import Array, Floats
from riskbound.support.names import NameIndex
from riskbound.tasks.classes import background_index


class BatchRule:
    """A family with its λ̂, or one for each group or class. It needs no loss."""

    def __init__(self, contents: Contents, family: Family | None = None) -> None:
        """Whoever has a private copy of the family already may pass it, to save another."""
        if contents.family is None or contents.schema is None:
            raise InputError(
                "this certificate was made from a table of losses, so it has no family to make "
                "sets with; use its .lam in your own code"
            )
        self._family, self._schema = family or contents.family.plugin(), contents.schema
        self.contents = contents
        self._grouping, self._results = contents.grouping, contents.results
        self._direction = contents.direction
        self._is_per_unit = contents.rows is not None
        self._calibrated_rows = contents.rows or contents.examples
        self._lams = np.array([result.lam for result in self._results])
        scale = self._schema.scale
        self.comparison = scale and ScaledComparison(contents, scale, self._family, self._lams)
        self._is_certified = np.array([result.certified for result in self._results])
        self._groups = NameIndex([each.group for each in self._results if each.group is not None])

    @property
    def family(self) -> Family:
        """A copy of the family, so that changing it leaves the rule as it is."""
        return private_copy(self._family)

    @property
    def schema(self) -> Schema:
        return self._schema

    @property
    def groups(self) -> NameIndex:
        """The groups or classes. An example's code is its group's position among them."""
        return self._groups

    def check_fit(self) -> None:
        """Refuse a family that cannot take the outputs that the schema describes."""
        family, schema = self._family, self._schema
        check_declarations(family)
        if schema.task.name not in tasks_of_family(family):
            raise InputError(f"{family} does not take the task {schema.task.name!r}")
        if schema.task.has_columns:
            family.check(schema.task.for_families(schema.arrange(schema.no_examples())))

    def sets(self, batch: Batch) -> Array:
        """A batch's sets, as plugins see them."""
        if batch.origin is not None:
            return batch.origin.spread(self.sets(batch.origin.batch))
        if self.comparison is None or not batch.given_outputs.size:
            return self.sets_at(batch, self._lams)
        return self.comparison.sets(batch, self.sets_at)

    def sets_at(self, batch: Batch, lams: Floats) -> Array:
        """The sets with these values in place of the groups' λ̂."""
        if self._grouping is None or not len(batch):
            return sets_at_one_lambda(self._family, batch, float(lams[0]))
        if self._grouping == "class" and batch.item_classes is not None:
            return self._sets_by_item_class(lams, batch, batch.item_classes)
        if self._grouping == "class":
            return self._sets_by_class(lams, batch)
        return batch.per_item(partial(self._sets_by_group, lams))

    def sizes(self, batch: Batch, sets: Array) -> Array:
        """The size of each of a labelled batch's sets."""
        return labelled_set_sizes(self._family, batch, sets)

    def _sets_in_group(self, lams: Floats, batch: Batch, code: int) -> Array:
        sets = sets_at_one_lambda(self._family, batch, float(lams[code]))
        return sets if self._is_certified[code] else self._at_safe_end(batch, sets)

    def _at_safe_end(self, batch: Batch, like: Array) -> Array:
        """The safe end is imposed, as a family's own sets at λ = ±∞ need not be full or empty."""
        if self._lams[self._is_certified.argmin()] > 0:
            return fullest_sets(batch, like)
        return self._schema.task.extreme_sets(like, full=False)

    @property
    def _compares_levels(self) -> bool:
        return offers(self._family, "levels") and not offers(self._family, "predict")

    def _sets_by_group(self, lams: Floats, batch: Batch) -> Array:
        codes = batch.extras[GROUP]
        codes_of_elements = np.expand_dims(codes, tuple(range(1, batch.outputs.ndim)))
        if uses_sets_at_lambdas(self._family, batch):
            sets = sets_at_lambdas(self._family, batch, lams[codes])
            return self._safe_in_small_groups(batch, sets, codes_of_elements)
        if self._compares_levels:
            return self._sets_by_levels(lams, batch, codes_of_elements)
        members, parts = list(ragged.rows_by_code(codes)), []
        for positions in members:
            with with_row_numbers(positions):
                parts.append(self._sets_in_group(lams, batch.take(positions), codes[positions[0]]))
        sets = np.empty((len(batch), *parts[0].shape[1:]), parts[0].dtype)
        sets[np.concatenate(members)] = np.concatenate(parts)
        return sets

    def _sets_by_class(self, lams: Floats, batch: Batch) -> Array:
        """Each column enters at its own class's λ̂."""
        columns = certified_columns(self._schema)
        if self._compares_levels:
            codes = np.zeros(self._schema.width or 0, np.int64)
            codes[columns] = np.arange(len(columns))
            sets = self._sets_by_levels(lams, batch, codes)
        else:
            sets = np.empty(batch.outputs.shape, np.bool_)
            for code, column in enumerate(columns):
                sets[..., column] = self._sets_in_group(lams, batch, code)[..., column]
        if self._schema.background is not None:
            sets[..., background_index(self._schema)] = False  # It has no λ̂ of its own.
        return sets

    def _sets_by_item_class(self, lams: Floats, batch: Batch, codes: Array) -> Array:
        """Each item enters at its own class's λ̂, which is valid as the family is elementwise."""
        scores, codes = batch.outputs.ravel(), codes.ravel()
        sets = self._schema.task.extreme_sets(np.empty(len(scores), np.bool_), full=False)
        for items in ragged.rows_by_code(codes):
            code = codes[items[0]]
            of_class = Batch(self._schema, scores[items][None], None, range(1), {})
            if code >= 0:
                sets[items] = self._sets_in_group(lams, of_class, code)[0]
            else:
                lam = self._lam_of_others(lams)
                sets[items] = sets_at_one_lambda(self._family, of_class, lam)[0]
        return sets.reshape(batch.outputs.shape)

    def _lam_of_others(self, lams: Floats) -> float:
        """For a class that was not calibrated: the safe end, unless its sets have no bounds."""
        if self._direction != "falls":
            return -np.inf
        return np.inf if self._schema.task.makes_masks else float(lams.max())

    def _sets_by_levels(self, lams: Floats, batch: Batch, codes: Array) -> Array:
        """Compare each level with its own group's λ̂. `codes` broadcasts to the outputs' shape."""
        batch.check_no_nan()
        values = signed_levels(self._family, batch)
        # Comparing in the levels' own type saves widening them, and this rounding keeps it exact.
        float_type = np.promote_types(values.dtype, np.float32)

        def rounded(some: Floats) -> Array:
            return floats.rounded_down(np.minimum(some, highest_level(self._schema)), float_type)

        # Either the groups or the examples may be many, so the fewer are rounded.
        limits = rounded(lams).take(codes) if len(lams) < codes.size else rounded(lams[codes])
        sets: Array = values >= -limits if gives_scores(self._family) else values <= limits
        return self._safe_in_small_groups(batch, sets, codes)

    def _safe_in_small_groups(self, batch: Batch, sets: Array, codes: Array) -> Array:
        is_small = ~self._is_certified.take(codes)
        if not is_small.any():
            return sets
        # These operators are several times as fast as `np.where` on masks.
        return np.asarray((sets & ~is_small) | (self._at_safe_end(batch, sets) & is_small))
