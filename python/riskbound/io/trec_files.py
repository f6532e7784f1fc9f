"""What the lines of a TREC run and of qrels mean, each file taken by itself."""

from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np

from riskbound.errors import InputError
from riskbound.io.trec_lines import QRELS, RUN, TrecLines, read_lines

Qrels: TypeAlias = dict[str, dict[str, float]]
"""For each query, the relevance of each document that was judged."""

_FEWEST_RANKS_COUNTED = 4
"""Grades of relevance may well run 1, 2, 3 by chance."""
_IF_SWAPPED = "give the run first, and then the qrels"


def read_run(path: Path) -> TrecLines:
    """A run whose values are scores. Where it has only ranks, the score is minus the rank."""
    run = read_lines(path, RUN)
    for query, rows in run.rows_of.items():
        documents = run.documents[rows].tolist()
        if len(set(documents)) < len(documents):
            first_row: dict[str, int] = {}
            for row, document in zip(rows.tolist(), documents, strict=True):
                if first_row.setdefault(document, row) != row:
                    raise run.error(
                        row,
                        f"the query {query!r} already has the document {document!r}, on line "
                        f"{run.line_numbers[first_row[document]]}. Keep one of the two",
                    )
    return replace(run, values=-run.values) if _holds_ranks(run) else run


def _holds_ranks(run: TrecLines) -> bool:
    """A low rank is good and a low score is bad, so a doubt between the two is an error."""
    if run.value_header is not None:
        return run.value_header == "rank"
    if not run.is_short or (run.values != np.floor(run.values)).any():
        return False
    for rows in run.rows_of.values():
        is_out_of_order = run.values[rows] <= np.append(-1, run.values[rows[:-1]])
        if is_out_of_order.any():
            raise run.error(
                rows[is_out_of_order.argmax()],
                "the third field holds whole numbers that do not count up, so they may be ranks "
                "or scores. Start the file with the line 'query document rank' or 'query "
                f"document score'. If it holds judgements, {_IF_SWAPPED}",
            )
    return True


def read_qrels(path: Path) -> Qrels:
    lines = read_lines(path, QRELS)
    if (is_infinite := np.isinf(lines.values)).any():
        raise lines.error(int(is_infinite.argmax()), "the relevance is infinite")
    if lines.is_short and lines.value_header is None and _counts_up(lines):
        raise InputError(
            f"{path} looks like a run, as the third field counts 1, 2, 3 in each query: "
            f"{_IF_SWAPPED}. If it does hold judgements, start it with the line 'query document "
            "relevance'"
        )
    documents, values = lines.documents.tolist(), lines.values.tolist()
    if lines.value_header is not None:
        documents = list(map(_unquoted, documents))
    qrels: Qrels = {}
    for query, rows in lines.rows_of.items():
        judged = qrels[query] = {}
        for row in rows.tolist():
            earlier = judged.setdefault(documents[row], values[row])
            if earlier != values[row]:
                raise lines.error(
                    row,
                    f"the document {documents[row]!r} has the relevance {values[row]:g} for the "
                    f"query {query!r}, and {earlier:g} on an earlier line. Keep one of the two",
                )
    return qrels


def _unquoted(document: str) -> str:
    """BEIR's qrels are a TSV table, in which an id that holds a quotation mark is quoted."""
    is_quoted = len(document) > 1 and document[0] == document[-1] == '"'
    return document[1:-1].replace('""', '"') if is_quoted else document


def _counts_up(lines: TrecLines) -> bool:
    queries = lines.rows_of.values()
    if max(map(len, queries)) < _FEWEST_RANKS_COUNTED:
        return False
    return all((np.diff(lines.values[rows]) == 1).all() for rows in queries)
