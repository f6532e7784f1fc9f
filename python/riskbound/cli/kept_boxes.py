"""What `predict` writes for a detector: a table with a row for each box that is kept."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from riskbound import Certificate
from riskbound.errors import InputError
from riskbound.io import TABLES, FileData, write_sets

_HEADERS = ("score", "x1", "y1", "x2", "y2")


def write_kept_boxes(out: Path, certificate: Certificate, data: FileData) -> None:
    if out.suffix.lower() not in TABLES:
        raise InputError(f"the kept boxes make a table, so --out must end in {', '.join(TABLES)}")
    kept = list(map(_kept, data.scores, certificate.predict(data.scores)))
    parts = [np.column_stack([each["scores"], each["boxes"]]) for each in kept]
    rows = np.concatenate([np.empty((0, len(_HEADERS))), *parts])
    write_sets(
        out,
        [rows],
        count=len(rows),
        columns=_HEADERS,
        units=np.repeat(np.asarray(data.ids), [len(each["scores"]) for each in kept]),
        unit_column=data.id_column,
        ids=np.array([label for each in kept for label in each["labels"].tolist()], int),
        id_column="label",
    )


def _kept(image: Any, its_set: Any) -> Mapping[str, Any]:
    """A set is a mask over the image's boxes, unless the family grows them and returns those."""
    if isinstance(its_set, Mapping):
        return its_set
    return {name: image[name][its_set] for name in ("boxes", "scores", "labels")}
