"""A TREC run joined with its relevance judgements."""

import math
import warnings
from dataclasses import dataclass
from itertools import repeat
from numbers import Real
from pathlib import Path

import numpy as np

from riskbound.errors import InputError
from riskbound.io.file_data import names_at
from riskbound.io.text_files import PathLike, as_path
from riskbound.io.trec_files import Qrels, read_qrels, read_run
from riskbound.io.trec_lines import TrecLines
from riskbound.support.arrays import Array, Floats, Mask
from riskbound.support.names import listed

_CALLER = 3
"""The stack level of whoever called `read_trec`, seen from one of its checks."""


@dataclass(frozen=True, eq=False, kw_only=True)
class RetrievalData:
    """One row for each document of each judged query. A query's rows are together."""

    scores: Floats
    """−∞ for a document that the run lacks."""
    labels: Mask
    """Whether the document is relevant."""
    units: Array
    """The query's id, as text."""
    documents: Array
    """The document's id, as text."""
    gains: Floats
    """The relevance of a relevant document, and 0 for any other."""
    unjudged: tuple[str, ...]
    """The run's queries that were left out, as the qrels do not have them."""


def read_trec(
    run: PathLike, qrels: PathLike, *, min_relevance: float | None = None
) -> RetrievalData:
    """Read a TREC run with its qrels. A name that ends in .gz is gunzipped.

    A document is relevant from `min_relevance` up, and by default if its relevance is above 0.
    Relevant documents that the run lacks score −∞. Every query of the qrels is there, and no other.
    """
    if min_relevance is not None and not (
        isinstance(min_relevance, Real) and 0 < min_relevance < math.inf
    ):
        raise InputError(f"min_relevance must be a number above 0, got {min_relevance!r}")
    run_path, qrels_path = as_path(run, "run"), as_path(qrels, "qrels")
    retrieved, judged = read_run(run_path), read_qrels(qrels_path)
    if run_path.samefile(qrels_path):
        raise InputError(f"{run_path} cannot be both the run and the qrels")
    relevant = _relevant(judged, min_relevance, qrels_path)
    unjudged = [query for query in retrieved.rows_of if query not in judged]
    absent = [query for query in judged if query not in retrieved.rows_of]
    _check_queries_match(retrieved, qrels_path, unjudged=unjudged, absent=absent)
    _warn_if_no_document_matches(retrieved, judged, qrels_path)

    queries = [*(query for query in retrieved.rows_of if query in judged), *absent]
    scores, documents, gains = [], [], []
    for query in queries:
        rows = retrieved.rows_of.get(query, np.empty(0, np.int64))
        ids = retrieved.documents[rows].tolist()
        missed = sorted(relevant[query].keys() - ids)
        if not ids and not missed:
            # A query with no row would not be counted, so one that enters no set stands for it.
            missed = [next(iter(judged[query]))]
        ids += missed
        scores.append(np.append(retrieved.values[rows], np.full(len(missed), -np.inf)))
        documents.append(np.array(ids, object))
        gains.append(np.fromiter(map(relevant[query].get, ids, repeat(0.0)), float, len(ids)))
    all_gains = np.concatenate(gains)
    return RetrievalData(
        scores=np.concatenate(scores),
        labels=all_gains > 0,
        units=names_at(np.repeat(np.arange(len(queries)), list(map(len, scores))), queries),
        documents=np.concatenate(documents),
        gains=all_gains,
        unjudged=tuple(unjudged),
    )


def _relevant(judged: Qrels, min_relevance: float | None, path: Path) -> Qrels:
    """The same queries, each with its relevant documents alone."""
    lowest = min_relevance or math.ulp(0)
    relevant = {
        query: {document: grade for document, grade in grades.items() if grade >= lowest}
        for query, grades in judged.items()
    }
    if min_relevance is not None and not any(relevant.values()):
        highest = max(max(grades.values()) for grades in judged.values())
        raise InputError(
            f"with min_relevance={min_relevance:g}, no document is relevant: the highest "
            f"relevance in {path} is {highest:g}"
        )
    return relevant


def _check_queries_match(
    run: TrecLines, qrels_path: Path, *, unjudged: list[str], absent: list[str]
) -> None:
    """`unjudged` are the queries that only the run has, and `absent` those of the qrels alone."""
    absent_by_spelling = {_loosely(query): query for query in absent}
    for query in unjudged:
        if (alike := absent_by_spelling.get(_loosely(query))) is not None:
            raise run.error(
                run.rows_of[query][0],
                f"the query {query!r} has no judgement, but {qrels_path} has {alike!r}, which the "
                "run lacks. Ids are text, so spell them alike in both files",
            )
    shared = len(run.rows_of) - len(unjudged)
    if not shared:
        raise InputError(
            f"no query of {run.path} ({listed(unjudged, 3)}) is judged in {qrels_path} "
            f"({listed(absent, 3)}). Give the qrels of these queries, with the same ids"
        )
    if len(unjudged) > shared:
        warnings.warn(
            f"{len(unjudged):,} of the {len(run.rows_of):,} queries in {run.path} have no "
            f"judgement in {qrels_path}, and are left out: {listed(unjudged, 3)}",
            stacklevel=_CALLER,
        )
    if len(absent) > shared:
        warnings.warn(
            f"{len(absent):,} of the {len(absent) + shared:,} queries in {qrels_path} are not in "
            f"{run.path}, and count as having retrieved nothing: {listed(absent, 3)}. If they "
            "were never run, remove them from the qrels",
            stacklevel=_CALLER,
        )


def _loosely(query: str) -> str:
    """An id without what programs change: its case, leading zeros, quotes and a float's ".0"."""
    return query.casefold().strip("\"'").lstrip("0").removesuffix(".0")


def _warn_if_no_document_matches(run: TrecLines, judged: Qrels, qrels_path: Path) -> None:
    shared = [query for query in run.rows_of if query in judged]
    if all(judged[query].keys().isdisjoint(run.documents[run.rows_of[query]]) for query in shared):
        query = shared[0]
        warnings.warn(
            f"no document that {run.path} retrieves is judged for its query. Their ids are like "
            f"{run.documents[run.rows_of[query][0]]!r}, and those in {qrels_path} are like "
            f"{next(iter(judged[query]))!r}. Ids are text, and must be spelled alike",
            stacklevel=_CALLER,
        )
