"""Running work on the batches and chunks of a data set, and putting the results together."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple, TypeVar

from riskbound.data import progress
from riskbound.data.batch import Batch
from riskbound.data.chunking import LARGEST_FOR_ONE_THREAD
from riskbound.data.class_split import split_by_class
from riskbound.data.columns import Rows
from riskbound.errors import with_row_numbers
from riskbound.support import threads

R = TypeVar("R")


class ClassSplit(NamedTuple):
    """Each true label is an example, and its class is its group."""

    only: int | None = None
    """The one class to keep, if not all."""


def unchanged(result: R) -> R:
    """A `finish` for results that are small enough as they are."""
    return result


def run_on_batch(work: Callable[[Batch], R], class_split: ClassSplit | None, batch: Batch) -> R:
    """Work on one batch. Errors name examples by their numbers in the whole data set."""
    if class_split is not None:
        with with_row_numbers(batch.rows):
            batch = split_by_class(batch, class_split.only)
    with with_row_numbers(batch.rows):
        return work(batch)


def result_in_list(work: Callable[[Batch], R], batch: Batch) -> list[R]:
    """The result of `work` in the form that `chained` merges."""
    return [work(batch)]


def chained(lists: list[list[R]]) -> list[R]:
    """A `merge` for results that are lists."""
    return list(chain.from_iterable(lists))


def run_on_chunks(work: Callable[[Rows], R], chunks: list[Rows], elements: int) -> Iterator[R]:
    """The result for each chunk in turn, with reports of the progress."""
    # A caller asks for larger chunks when the core shares the work among its own threads.
    is_serial = elements > LARGEST_FOR_ONE_THREAD or len(chunks) == 1
    results = map(work, chunks) if is_serial else threads.map_in_order(work, chunks)
    done, total = 0, max(sum(map(len, chunks)), 1)
    for rows, result in zip(chunks, results, strict=True):
        done += len(rows)
        progress.report(done, done / total)
        yield result


def merge_all(results: Iterable[R], merge: Callable[[list[R]], R]) -> R:
    """Merge in order, as a binary counter carries: few results are held, and none copied often."""
    stack: list[R] = []
    for count, result in enumerate(results, 1):
        stack.append(result)
        carries = (count & -count).bit_length() - 1  # The trailing zeros of the count.
        if carries:
            stack[-1 - carries :] = [merge(stack[-1 - carries :])]
    return stack[0] if len(stack) == 1 else merge(stack)
