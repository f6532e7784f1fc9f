"""Calibration from batches that are seen once."""

import copy
import os
import threading
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from riskbound.api.arguments import ProblemOptions, Setup
from riskbound.api.curve import Curve, trace
from riskbound.api.stream import Digest, Seen
from riskbound.api.stream_units import UnitList, UnitRegister, Weights
from riskbound.bounds import Bound, as_bound
from riskbound.certificate import Certificate
from riskbound.certificate.certificate import with_provenance
from riskbound.certificate.provenance import Provenance
from riskbound.certificate.survey import Outputs, may_sample_pixels
from riskbound.contracts import Schema, is_monotone
from riskbound.data.background import UNSTATED
from riskbound.data.batch import UNIT
from riskbound.data.dataset import Dataset
from riskbound.data.groups import means_classes
from riskbound.data.opening import is_empty
from riskbound.data.row_data import RowData
from riskbound.data.sample import draw
from riskbound.data.settling import SchemaOptions
from riskbound.data.weights import Weighting
from riskbound.engine.axis import as_grid
from riskbound.engine.certify import Calibrated, certify
from riskbound.engine.fit_marks import FitOverlap
from riskbound.engine.listed_groups import with_listed_groups
from riskbound.engine.plan import Method, Plan
from riskbound.engine.problem import check_bound, methods_for
from riskbound.engine.profiles import Profile, chunk_size, stored_profiles
from riskbound.engine.randomness import seed_for
from riskbound.engine.solve import solve
from riskbound.engine.store import Store
from riskbound.engine.target import Target
from riskbound.engine.verification import with_margin
from riskbound.errors import InputError
from riskbound.plugins import FamilyLike, LossLike
from riskbound.plugins.snapshot import Snapshot
from riskbound.plugins.state import first_difference, identity_of
from riskbound.scoring.ranges import Range
from riskbound.support import threads
from riskbound.support.names import NameIndex

_FEWEST_MARKED = 8
"""Fewer examples than this can be in two shards by chance, as real data hold duplicates."""


class Calibrator:
    """Collects what calibration needs from batches of outputs, and then serves any target.

    It keeps each loss's steps, and of the outputs only a small sample. It works with its own copies
    of the plugins, as they are now. It can be pickled if they can, and updated from threads.

    - `lambdas`: a grid of λ. A black-box plugin, or a loss that needs Learn-then-Test, has no steps
      and needs one. Each example's loss is then kept at each of its values.
    - `groups`: "class", for a λ̂ for each class. Any other groups go to `update`, with their batch.

    The other arguments are those of `calibrate`.
    """

    def __init__(
        self,
        *,
        loss: LossLike | Sequence[LossLike],
        family: FamilyLike = "threshold",
        lambdas: Any = None,
        classes: Any = None,
        groups: Literal["class"] | None = None,
        ignore: Any = None,
        class_axis: int | None = None,
        background: Any = UNSTATED,
        max_weight: float | None = None,
        average: str = "examples",
        meta: Mapping[str, Any] | None = None,
    ) -> None:
        self._meta = Provenance.now(meta).meta
        options = SchemaOptions.of(classes, ignore, class_axis, background)
        self._setup = Setup.of(loss, family, options, Weighting.of(max_weight, average))
        if not self._setup.family.is_fitted:
            raise InputError(
                f"a Calibrator sees each batch once, so it cannot fit {self._setup.family}. Fit it "
                "on examples that you will not stream: family = family.fit(outputs, labels, "
                "loss=...), where family is an object such as rb.families.Learned()"
            )
        self._identities = list(map(identity_of, self._plugins))
        if groups is not None and not means_classes(groups):
            raise InputError("groups must be 'class' here; pass each batch's groups to update()")
        self._is_by_class = groups is not None
        self._setup.tasks(is_by_class=self._is_by_class)  # It raises if the plugins do not fit.
        self._grid = None if lambdas is None else as_grid(lambdas)
        self._seen: Seen | None = None
        self._snapshots: list[Snapshot[Any]] = []
        """The plugins as they behaved on the first batch."""
        self._units = UnitRegister()
        self._marks: set[Hashable] = set()
        """What shows that another calibrator holds some of the same examples."""
        self._start_afresh()

    def _start_afresh(self) -> None:
        """Give this object its own lock, and its own id, by which a merge knows its examples."""
        self._lock, self._id = threading.Lock(), os.urandom(16).hex()

    @property
    def examples(self) -> int:
        """The number of examples seen so far. With `units=`, each unit is one example."""
        if self._seen is None:
            return 0
        return self._seen.rows if self._seen.units is None else len(self._units)

    @property
    def _plugins(self) -> list[Any]:
        return [self._setup.family, *self._setup.losses]

    def update(
        self,
        outputs: Any,
        labels: Any,
        groups: Any = None,
        *,
        units: Any = None,
        sample_weight: Any = None,
        extras: Any = None,
    ) -> "Calibrator":
        """Add a batch. If it is refused or interrupted, the earlier ones are as they were.

        `groups` is a value for each example, one value for the whole batch, or "class". One unit's
        rows may be spread over any batches and shards.
        """
        if is_empty(outputs) and is_empty(labels):
            return self
        earlier, setup = self._seen, self._setup
        is_by_class = self._is_by_class or means_classes(groups)
        if is_by_class and not (groups is None or means_classes(groups)):
            raise InputError("this Calibrator has groups='class', so leave out groups= here")
        self._check_unchanged()
        rows = RowData("class" if is_by_class else groups, units, sample_weight, extras)
        like = None
        if earlier is not None and is_by_class == (earlier.grouping_kind == "class"):
            like = earlier.schema
        dataset, grouping = setup.open_batch(outputs, labels, rows, like)
        overlap = FitOverlap.of(setup.family, dataset)
        dataset = dataset.with_units_in_order()
        unit_kind: Literal["rows", "lists"] | None = None if units is None else "rows"
        if dataset.flat_lists is not None:
            dataset, unit_kind = dataset.with_extra(UNIT, np.arange(dataset.count)), "lists"
        digest = self._digest(dataset.split_by_class() if is_by_class else dataset)
        of_pixels = may_sample_pixels(setup.family, setup.losses, dataset.schema)
        batch = Seen(
            schema=dataset.schema,
            rows=dataset.given_rows,
            stores=tuple(Store().with_more(of_loss) for of_loss in digest.summaries),
            values_seen=dataset.values_seen,
            grouping_kind=grouping and grouping.kind,
            groups=None if grouping is None or is_by_class else NameIndex(grouping.names),
            sample=draw(
                dataset, setup.family, of_pixels=of_pixels, earlier=earlier and earlier.sample
            ),
            dtype=dataset.output_type,
            example_shape=dataset.outputs.shape[1:],
            form=digest.form,
            lag=digest.lag,
            units=unit_kind,
            overlap=overlap,
        )
        marks, unit_list = self._marks_of(digest, dataset.count), UnitList.of(dataset, grouping)
        with self._lock:
            self._add(batch, marks, unit_list)
        return self

    def _marks_of(self, digest: Digest, count: int) -> set[Hashable]:
        """What a batch is known by: who read it and, where that cannot be chance, its outputs."""
        # A forked child has this object's id, but reads other examples.
        reader = self._id, os.getpid()
        is_first_batch = reader not in self._marks
        if digest.mark is not None and (is_first_batch or count >= _FEWEST_MARKED):
            return {reader, (digest.mark, count)}
        return {reader}

    def _digest(self, dataset: Dataset) -> Digest:
        chosen = self._plan(dataset.schema, has_units=UNIT in dataset.extras)
        if self._grid is None and not chosen.needs_no_grid:
            losses = " and ".join(map(str, self._setup.losses))
            raise InputError(
                f"{losses} with {self._setup.family} cannot be kept at every λ, so a Calibrator "
                "needs lambdas= to stream it; rb.calibrate does not"
            )
        threads.configure()
        work, elements = partial(Digest.of, chosen, self._grid), chunk_size(chosen.routes, dataset)
        digest: Digest = dataset.fold(work, Digest.joined, elements=elements)
        return digest

    def _check_unchanged(self) -> None:
        for snapshot in self._snapshots:
            snapshot.check_unchanged()

    def _plan(self, schema: Schema, *, has_units: bool) -> Plan:
        """What is kept of the batches. That is settled before any target or bound is known."""
        has_plain_rows = not (has_units or self._setup.weighting)
        return self._setup.plan(schema.task, methods_for(self._grid, has_plain_rows=has_plain_rows))

    def _add(self, more: Seen, marks: set[Hashable], units: UnitList | None) -> None:
        weights: Weights = {}
        if units is not None:
            weights = self._unit_weights_with(more, units)
            chosen = self._plan(more.schema, has_units=True)
            must_be_new = more.units == "lists" and not chosen.counts_items
            codes = self._units.codes_for(units, must_be_new=must_be_new)
            more = more.with_unit_codes(codes)
        seen = more if self._seen is None else self._seen.plus(more)
        if not self._snapshots:
            lams = () if self._grid is None else self._grid.tolist()
            self._snapshots = [Snapshot.of(plugin, seen.schema, lams) for plugin in self._plugins]
        # Nothing can be refused from here on.
        if units is not None:
            self._units.add(units, codes, weights)
        self._marks |= marks
        self._seen = seen

    def _unit_weights_with(self, more: Seen, units: UnitList) -> Weights:
        """What these units will weigh with their new rows. It raises if one is too heavy."""
        weighting = self._setup.weighting
        if weighting is None or weighting.is_pooled:
            return {}
        summaries = [store.summaries() for store in more.stores]
        is_by_class = more.grouping_kind == "class"
        return self._units.weights_with(summaries, units, weighting, is_by_class=is_by_class)

    def merge(self, other: "Calibrator") -> "Calibrator":
        """Add all that another calibrator has seen, in place.

        Both must have been made with the same arguments, and must hold different examples.
        """
        if not isinstance(other, Calibrator):
            raise TypeError(f"only a Calibrator can be merged, got {other!r}")
        if other is self:
            raise InputError("merging a Calibrator into itself would count each example twice")
        self._check_same_plugins(other)
        self._check_same_options(other)
        self._check_unchanged()
        other._check_unchanged()
        with other._lock:
            theirs, their_marks = other._seen, set(other._marks)
            their_units = other._units.listed() if len(other._units) else None
        if theirs is None:
            return self
        with self._lock:
            if not self._marks.isdisjoint(their_marks):
                raise InputError(
                    "both calibrators hold some of the same examples, as when a shard is merged "
                    "twice; counting them twice would void the guarantee"
                )
            self._add(theirs, their_marks, their_units)
        return self

    def _check_same_plugins(self, other: "Calibrator") -> None:
        if len(self._setup.losses) != len(other._setup.losses):
            raise InputError("cannot merge calibrators that differ in their number of losses")
        for plugin, mine, theirs in zip(
            self._plugins, self._identities, other._identities, strict=True
        ):
            difference = first_difference(mine, theirs)
            if difference is not None:
                raise InputError(
                    f"cannot merge calibrators that differ in their {plugin.kind}: in {difference}"
                )
            if not mine.is_complete:
                raise InputError(
                    f"cannot tell whether both calibrators have the same {plugin.kind}, as "
                    f"{plugin} holds something that cannot be compared, such as a lock or an open "
                    "file. Keep only data in it, or give all the batches to one Calibrator"
                )

    def _arguments(self) -> dict[str, Any]:
        setup = self._setup
        return {**setup.options._asdict(), "lambdas": self._grid, "weights": setup.weighting}

    def _check_same_options(self, other: "Calibrator") -> None:
        if self._meta != other._meta:
            raise InputError(
                f"cannot merge calibrators that differ in their meta: {self._meta!r:.100} and "
                f"{other._meta!r:.100}"
            )
        mine = self._arguments()
        theirs = other._arguments()
        for name in mine:
            if not np.array_equal(np.array(mine[name], object), np.array(theirs[name], object)):
                raise InputError(f"cannot merge calibrators that differ in their {name}")
        if self._is_by_class and other._seen and other._seen.grouping_kind != "class":
            raise InputError("cannot merge calibrators that differ in their groups")

    def calibrate(
        self,
        *,
        max_risk: float | Sequence[float],
        delta: float = 0.1,
        bound: str | Bound = "gaffke",
        seed: int | None = None,
        objective: Any = None,
        meta: Mapping[str, Any] | None = None,
    ) -> Certificate:
        """Return the certificate for the examples so far.

        Choose the target without looking at the results for other targets. `meta` adds to the notes
        that the constructor was given, and replaces any of the same name. The other arguments are
        those of `rb.calibrate`.
        """
        provenance = Provenance.now(self._meta | Provenance.now(meta).meta)
        seen = self._all_seen()
        seen.overlap.check(self._setup.family)
        has_units = seen.units is not None
        asked = ProblemOptions(max_risk, delta, bound, self._grid, objective, has_units)
        problem = self._setup.problem(asked, seed)
        self._setup.check_ignore(seen.schema, seen.values_seen)
        grouping = with_listed_groups(seen.grouping, problem.targets[0].bound)
        chosen = self._plan(seen.schema, has_units=has_units)
        if chosen.method == Method.SEARCH and problem.objective is not None:
            raise InputError(
                "a Calibrator of monotone losses takes no objective; rb.calibrate does"
            )
        if chosen.method not in problem.methods:
            raise InputError(
                f"this Calibrator has kept what the {chosen.method} needs, which does not go with "
                "this bound, target or objective. Use rb.calibrate, or stream with lambdas="
            )
        results = solve(problem, chosen, self._profiles(seen), grouping)
        set_count = self.examples if seen.units == "lists" else seen.rows
        certificate = certify(
            problem,
            chosen.method,
            Calibrated(seen.schema, self.examples, grouping, seen.rows if seen.units else None),
            with_margin(chosen, results, seen.lag),
            Outputs(seen.sample, seen.dtype, set_count, seen.example_shape),
        )
        return with_provenance(certificate, provenance)

    def curve(
        self, *, delta: float = 0.1, bound: str | Bound = "gaffke", seed: int | None = None
    ) -> Curve:
        """Return the risk and its bound against λ: on `lambdas`, or else at about 200 levels.

        The arguments are those of `rb.calibrate`. It takes one loss and no groups.
        """
        seen = self._all_seen()
        if len(self._setup.losses) > 1 or seen.grouping_kind is not None:
            raise InputError("a curve shows one risk, so it takes one loss and no groups")
        (loss,), (profile,) = self._setup.losses, self._profiles(seen)
        if self._grid is None and not is_monotone(loss):
            raise InputError(
                f"{loss} is not monotone, so its curve needs a Calibrator with lambdas="
            )
        bound, is_weighted = as_bound(bound), self._setup.weighting is not None
        if is_weighted or seen.units:
            check_bound(bound, [loss], is_weighted=is_weighted, has_units=bool(seen.units))
        seed = seed_for(seed, needed=bound.ordered)
        target = Target.for_upper_bounds(bound, delta, Range.of(loss), seed)
        return trace(profile, target, self._grid, loss.name)

    def _all_seen(self) -> Seen:
        threads.configure()
        if self._seen is None:
            raise InputError("the Calibrator has no examples yet; call update() first")
        self._check_unchanged()
        return self._seen

    def _profiles(self, seen: Seen) -> list[Profile]:
        summaries = [store.summaries() for store in seen.stores]
        chosen = self._plan(seen.schema, has_units=seen.units is not None)
        return stored_profiles(chosen, self._grid, summaries, are_lists=seen.units == "lists")

    def __getstate__(self) -> dict[str, Any]:
        return {
            **vars(self),
            "_lock": None,
            "_marks": set(self._marks),
            "_units": copy.deepcopy(self._units),
        }

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self._start_afresh()
