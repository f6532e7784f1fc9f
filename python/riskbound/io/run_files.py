"""A TREC run, with its qrels if there are any, in the form that the other readers give."""

from pathlib import Path

import numpy as np

from riskbound.io.file_data import FileData
from riskbound.io.options import ReadOptions
from riskbound.io.trec import read_trec
from riskbound.io.trec_files import read_run


def read_run_files(path: Path, qrels: Path | None, options: ReadOptions) -> FileData:
    """Without qrels, the rows are the run's lines, in their order."""
    if qrels is None:
        run = read_run(path)
        scores, documents, labels = run.values, run.documents, None
        queries = np.empty(len(scores), object)
        for query, rows in run.rows_of.items():
            queries[rows] = query
    else:
        data = read_trec(path, qrels, min_relevance=options.min_relevance)
        scores, documents, queries = data.scores, data.documents, data.units
        labels = data.gains if options.label_kind == "numbers" else data.labels
    return FileData(
        scores=scores,
        labels=labels,
        units=queries,
        unit_column="query",
        ids=documents,
        id_column="document",
    )
