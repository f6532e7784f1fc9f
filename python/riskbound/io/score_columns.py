"""Which columns of a table are scores: those that are named, or those that are beyond doubt."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riskbound.errors import InputError
from riskbound.io.bound_headers import bounds_in_order, is_quantile
from riskbound.io.class_headers import HeaderMatch, best_matches, columns_of, numbered_runs
from riskbound.io.id_names import is_id_or_index
from riskbound.io.label_clues import LabelClues
from riskbound.io.names import Names, as_number
from riskbound.io.options import ReadOptions
from riskbound.io.sheet import Sheet
from riskbound.support.arrays import Array
from riskbound.support.names import listed

_ADVICE = "Name the scores with --score-column, once for each"
_SUM_TOLERANCE = 0.02
"""Probabilities that were saved with two digits, or as bfloat16, miss 1 by up to this much."""
_FEWEST_ROWS_COUNTED = 3
"""With fewer, a column of scores is too likely to count up by chance."""


class Scores(NamedTuple):
    """The columns of scores, in order, and the class or the header that each goes by."""

    columns: list[int]
    names: tuple[str, ...]


def named_scores(
    sheet: Sheet, columns: list[int], options: ReadOptions, clues: LabelClues
) -> Scores:
    """The columns that the user or a certificate has named, as bounds or as classes."""
    headers = _headers(sheet, columns)
    if options.classes is not None and not sheet.holds_number_lists(columns[0]):
        order = columns_of(headers, options.classes)
        if order is None and (
            len(columns) != len(options.classes) or best_matches(headers, options.classes)
        ):
            raise InputError(
                f"{sheet.path}: the score columns {listed(list(headers.values()))} do not match "
                f"the classes {listed(options.classes)}"
            )
        return Scores(order or columns, options.classes)
    # A certificate's guarantee is for its columns in the order that it recorded.
    if options.label_kind == "number" and options.score_columns:
        return _by_header(sheet, bounds_in_order(headers, are_all_scores=True) or columns)
    matches = _matches_with_labels(headers, clues)
    if len(matches) == 1 and len(matches[0].classes) == len(columns) > 1:
        match = matches[0]
        if not _could_be_indices(match, clues):
            return Scores(columns, tuple(match.classes.values()))
    return _by_header(sheet, columns)


def evident_scores(
    sheet: Sheet, columns: Sequence[int], options: ReadOptions, clues: LabelClues
) -> Scores:
    """The scores among columns that nobody has named. Any doubt is an error."""
    numeric = [at for at in columns if sheet.may_hold_numbers(at)]
    candidates = [at for at in numeric if not _is_id_or_index(sheet, at)]
    candidates = [at for at in candidates if not _counts_rows(sheet, at)] or candidates
    if options.classes is not None:
        return _list_column(sheet, candidates, options.classes)
    if not candidates:
        headers = listed(sheet.headers)
        raise InputError(f"{sheet.path} has no column of scores among {headers}. {_ADVICE}")
    kind = options.label_kind
    if kind == "number" or (kind is None and clues.are_numbers):
        if bounds := _bounds(sheet, [at for at in numeric if not _is_id_or_index(sheet, at)]):
            return _by_header(sheet, bounds)
        if kind == "number" and len(candidates) > 1:
            raise _doubt(sheet, candidates, f"{_ADVICE}, in the order lower, point, upper")
    if kind == "numbers" and len(candidates) > 1:
        raise _doubt(sheet, candidates, _ADVICE)
    if options.score_count is not None:
        clues = clues._replace(class_count=options.score_count)
    return _classes(sheet, numeric, candidates, clues)


def _list_column(sheet: Sheet, candidates: Sequence[int], classes: Sequence[str]) -> Scores:
    """Where some class has no header, the scores can only be lists with an item for each."""
    lists = [at for at in candidates if sheet.holds_number_lists(at)]
    if len(lists) == 1 and not best_matches(_headers(sheet, candidates), classes):
        return _by_header(sheet, lists)
    names = Names(sheet.headers)
    missing = [name for name in classes if names.find(name) is None] or classes
    raise InputError(
        f"{sheet.path} has no column {listed(missing)}. It has "
        f"{listed(list(filter(None, sheet.headers)))}. If the scores go by other names, name them "
        "with --score-column, in the order of the classes"
    )


def _bounds(sheet: Sheet, columns: list[int]) -> list[int] | None:
    headers = _headers(sheet, columns)
    are_quantiles = len(columns) in (2, 3) and all(map(is_quantile, headers.values()))
    if are_quantiles and not numbered_runs(headers):
        # The digits do not give the order, as `q5` may be 5% or one half.
        return sorted(columns, key=lambda at: float(np.median(sheet.numbers(at).to_numpy())))
    return bounds_in_order(headers, are_all_scores=False)


def _classes(sheet: Sheet, numeric: list[int], candidates: list[int], clues: LabelClues) -> Scores:
    """The one column there is, or a column for each class."""
    if len(numeric) == 1:
        return _by_header(sheet, numeric)
    matches = _matches_with_labels(_headers(sheet, numeric), clues)
    if len(matches) > 1:
        rivals = sorted({at for match in matches for at in match.found.values()})
        raise _doubt(sheet, rivals, _ADVICE)
    if matches and _could_be_indices(matches[0], clues):
        raise InputError(
            f"{sheet.path}: the labels may be indices from 0, or the numbers in the headers "
            f"{listed([sheet.headers[at] for at in matches[0].classes])}. For indices, name the "
            "scores with --score-column. For the headers' numbers, list them with --classes"
        )
    match = matches[0] if matches else None
    certain = _certain_classes(sheet, candidates, match)
    doubtful = sorted(set(candidates) - set(certain))
    columns = _settled(sheet, certain, doubtful, clues)
    if columns is None:
        advice = _ADVICE
        if match and (strays := [word for word in clues.words if word not in match.found]):
            advice += f". No column is named for the label {listed(strays)}"
        raise _doubt(sheet, doubtful, advice)
    if match and all(at in match.classes for at in columns):
        return Scores(columns, tuple(match.classes[at] for at in columns))
    return _by_header(sheet, columns)


def _certain_classes(sheet: Sheet, candidates: list[int], match: HeaderMatch | None) -> list[int]:
    """The columns that labels name, with the rest of their run if the headers are numbered."""
    runs = numbered_runs(_headers(sheet, candidates))
    if match is not None:
        named = set(match.found.values())
        return sorted(next((run.values() for run in runs if named <= set(run.values())), named))
    # A run from 1 that no label names may be the scores of several models.
    from_zero = [run for run in runs if 0 in run]
    return list(from_zero[0].values()) if len(from_zero) == 1 else []


def _matches_with_labels(headers: dict[int, str], clues: LabelClues) -> list[HeaderMatch]:
    """The ways in which the labels name the columns, and are not just indices into them."""
    matches = best_matches(headers, clues.words)
    if not clues.are_numbers:
        return matches
    from_zero = {at for run in numbered_runs(headers) if 0 in run for at in run.values()}
    return [
        match
        for match in matches
        if match.is_plain
        or (len(match.found) == len(clues.words) and not from_zero.issuperset(match.classes))
    ]


def _could_be_indices(match: HeaderMatch, clues: LabelClues) -> bool:
    """Whether labels such as 1 and 2 could count from 0 as well as name `p1` and `p2`."""
    indices = range(len(match.classes))
    are_indices = all(as_number(word) in indices for word in clues.words)
    return are_indices and not match.is_plain


def _settled(
    sheet: Sheet, certain: list[int], doubtful: list[int], clues: LabelClues
) -> list[int] | None:
    """The certain columns, with the doubtful ones if these must be scores too; None if unclear."""
    every = sorted(certain + doubtful)
    if not doubtful:
        return certain
    if len(every) in (1, clues.class_count):
        return every
    # Columns of whole numbers may be one-hot labels, which also bear class names and sum to 1.
    are_scores = not all(_is_whole(sheet, at) for at in certain)
    if are_scores and all(sheet.holds_number_lists(at) for at in doubtful):
        return certain
    others = [sheet.numbers_or_none(at) for at in doubtful]
    values = [each for each in others if each is not None]
    with np.errstate(all="ignore"):
        no_columns = np.zeros(sheet.table.num_rows)
        total = sum((sheet.numbers(at).to_numpy() for at in certain), no_columns)
        if len(values) == len(others) and _all_are_needed(sum(values, total), values):
            return every
        if are_scores and _is_one(total) and not any(_is_one(total + each) for each in values):
            return certain
    return None


def _is_one(total: Array) -> bool:
    return bool((abs(total - 1) <= _SUM_TOLERANCE).all())


def _all_are_needed(total: Array, columns: Sequence[Array]) -> bool:
    """Whether the rows sum to 1, and would be further from it without any one of these columns."""
    miss = abs(total - 1).mean()
    return _is_one(total) and all(abs(total - each - 1).mean() > miss for each in columns)


def _doubt(sheet: Sheet, columns: Sequence[int], advice: str) -> InputError:
    """The error for columns that may be scores or not. A bad cell in one is reported first."""
    for at in columns:
        if not sheet.holds_number_lists(at):
            sheet.numbers(at, advice=f"If the column is no score, {_ADVICE.lower()}")
    headers = listed([sheet.headers[at] for at in columns])
    if len(columns) == 1:
        return InputError(f"{sheet.path}: nothing shows whether {headers} is a score. {advice}")
    return InputError(f"{sheet.path}: nothing shows which of {headers} are scores. {advice}")


def _is_id_or_index(sheet: Sheet, at: int) -> bool:
    """A column that holds fractions is in doubt whatever its name: "id" is also a language."""
    if not is_id_or_index(sheet.headers[at]):
        return False
    return sheet.numbers_or_none(at) is None or _is_whole(sheet, at)


def _is_whole(sheet: Sheet, at: int) -> bool:
    values = sheet.numbers(at).to_numpy()
    return bool((values == np.floor(values)).all())


def _counts_rows(sheet: Sheet, at: int) -> bool:
    if sheet.table.num_rows < _FEWEST_ROWS_COUNTED:
        return False
    # The first rows rule out nearly every column, at no cost.
    for part in (sheet.head(_FEWEST_ROWS_COUNTED), sheet):
        values = part.numbers_or_none(at)
        if values is None or not np.isfinite(values).all():
            return False
        with np.errstate(over="ignore"):
            steps = np.diff(values)
        # Each file of a log may count its own rows.
        steps = np.delete(steps, [seam - 1 for seam in part.seams if seam < len(values)])
        if (steps != 1).any():
            return False
    return len(steps) >= _FEWEST_ROWS_COUNTED - 1 and _is_whole(sheet, at)


def _headers(sheet: Sheet, columns: Sequence[int]) -> dict[int, str]:
    return {at: sheet.headers[at] for at in columns}


def _by_header(sheet: Sheet, columns: list[int]) -> Scores:
    return Scores(columns, tuple(sheet.headers[at] for at in columns))
