"""The steps of units, tails and weighted examples, made from data that can be read again."""

from collections.abc import Iterable, Sequence
from functools import cached_property, partial

from riskbound import _core
from riskbound.data.batch import Batch
from riskbound.data.dataset import Dataset
from riskbound.data.running import unchanged
from riskbound.engine.axis import Axis
from riskbound.engine.plan import Route
from riskbound.engine.profiles.base import LossesAt, Profile, Solution
from riskbound.engine.profiles.blocks import CutRange
from riskbound.engine.profiles.example_steps import example_profile, row_steps
from riskbound.engine.profiles.idle_rows import SiftedRows
from riskbound.engine.profiles.steps import StoredSteps, chunk_size, scope_of
from riskbound.engine.target import Target
from riskbound.errors import InputError
from riskbound.support.arrays import Floats


def _sifted(route: Route, within: CutRange | None, batch: Batch) -> SiftedRows:
    return SiftedRows.of(row_steps(route, batch, within))


class LazyExampleSteps(Profile):
    """An exact search of large data keeps only the steps near a guess at λ̂.

    Anything else, and a search whose guess was wrong, keeps all the steps.
    """

    def __init__(self, route: Route, dataset: Dataset) -> None:
        self._route, self._dataset, self._axis = route, dataset, Axis.of(route.losses[0])

    def _stored(self, dataset: Dataset, within: CutRange | None = None) -> StoredSteps:
        work, elements = partial(_sifted, self._route, within), chunk_size([self._route], dataset)
        rows, row_counts = dataset.fold(work, SiftedRows.joined, elements=elements).counted()
        repeats = None if dataset.units is None else dataset.units.times_chosen()
        has_repeats = repeats is not None and repeats.max(initial=0) > 1
        return example_profile(
            self._route, rows, repeats=repeats if has_repeats else None, row_counts=row_counts
        )

    @cached_property
    def _whole(self) -> StoredSteps:
        return self._stored(self._dataset)

    def search(self, target: Target, grid: Floats | None) -> Solution:
        guess = self._guess(target) if grid is None and target.bound.monotone else None
        if guess is not None:
            # These losses are too high above the range and too low below it. So a λ̂ inside it is
            # the true one, and any other outcome says nothing.
            solution = self._stored(self._dataset, guess).search(target, None)
            if solution.lam is not None and guess.lo < self._axis.cut(solution.lam):
                return solution
        return self._whole.search(target, grid)

    def _guess(self, target: Target) -> CutRange | None:
        """The range that samples of whole examples point to, unless the data are too small."""
        dataset, guess = self._dataset, None
        scope = scope_of(self._axis, dataset.examples, dataset.size, cheap_samples=False)
        search = _core.Search.exact(target.test, scope)
        while (request := search.request) is not None and request.is_sample:
            try:
                examples = dataset.sample_of_examples(request.stride)
                sample = self._stored(examples, guess).tested(target)
            except InputError:
                return None  # A full pass will fail too, and will name the first bad example.
            search = search.after(sample.gather(request.without_stride(), unchanged))
            assert search.request is not None
            guess = CutRange(search.request.lo, search.request.hi)
        return guess

    def search_parts(
        self, target: Target, grid: Floats | None, groups: int | None
    ) -> Iterable[Solution]:
        if groups is None:
            return super().search_parts(target, grid, groups)
        return self._whole.search_parts(target, grid, groups)

    def along(self, lams: Floats, targets: Sequence[Target]) -> Iterable[LossesAt]:
        return self._whole.along(lams, targets)

    def misses_at_safe_end(self, target: Target) -> bool:
        return self._whole.misses_at_safe_end(target)

    def split_by_group(self, count: int) -> Iterable[Profile]:
        return self._whole.split_by_group(count)
