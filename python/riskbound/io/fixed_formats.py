"""TREC, COCO and YOLO files, whose fields are fixed, in the form that the other readers give."""

from pathlib import Path
from typing import Any

import numpy as np

from riskbound.errors import InputError
from riskbound.io.boxes import ALL_IMAGES
from riskbound.io.coco import read_coco, read_coco_results
from riskbound.io.file_data import FileData
from riskbound.io.options import Format, ReadOptions
from riskbound.io.text_files import format_suffix, opened_text
from riskbound.io.trec import read_trec
from riskbound.io.trec_files import read_run
from riskbound.io.yolo import read_yolo, read_yolo_predictions

_FORMAT_OF_SUFFIX = {".run": Format.TREC, ".trec": Format.TREC, ".json": Format.COCO}
_LABELS = {Format.TREC: "qrels", Format.COCO: "annotations", Format.YOLO: "labels"}


def implied_format(path: Path) -> Format | None:
    return None if path.is_dir() else _FORMAT_OF_SUFFIX.get(format_suffix(path))


def check_options_suit_format(path: Path, form: Format | None, options: ReadOptions) -> None:
    """An option that changes nothing must not seem to. None stands for every other format."""
    takers: dict[str, tuple[object, tuple[Format | None, ...]]] = {
        "--min-relevance": (options.min_relevance is not None, (Format.TREC,)),
        "--images": (options.images, (Format.COCO, Format.YOLO)),
        "--categories": (options.categories, (Format.COCO,)),
        "--polygons": (options.polygons, (Format.YOLO,)),
        "--classes": (options.classes, (None, Format.COCO, Format.YOLO)),
        "--label-column": (options.label_columns, (None,)),
        "--score-column": (options.score_columns, (None,)),
        "--id-column": (options.id_column, (None,)),
        "--group-column": (options.group_column, (None,)),
        "--unit-column": (options.unit_column, (None,)),
        "--weight-column": (options.weight_column, (None,)),
        "--extra-column": (options.extra_columns, (None,)),
        "--ignore": (options.ignore is not None, (None,)),
        "--skip-unlabelled": (options.skip_unlabelled, (None,)),
        "--mask-threshold": (options.mask_threshold is not None, (None,)),
        "--mask-name": (options.mask_name, (None,)),
        "--skip-unpaired": (options.skip_unpaired, (None,)),
    }
    for option, (is_given, formats) in takers.items():
        if is_given and form not in formats:
            if form is None:
                names = " or ".join(map(str, formats))
                raise InputError(f"{option} is for --format {names}, and {path} is not read so")
            raise InputError(f"{path} is read as {form.name}, to which {option} does not apply")


def read_fixed_format(
    path: Path, label_path: Path | None, form: Format, options: ReadOptions
) -> FileData:
    if not options.with_labels:
        label_path = None
    elif label_path is None:
        raise InputError(f"{path} holds scores only: give the {_LABELS[form]} with --labels")
    if form == Format.TREC:
        return _read_retrieval(path, label_path, options)
    return _read_detections(path, label_path, form, options)


def _read_retrieval(path: Path, qrels: Path | None, options: ReadOptions) -> FileData:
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


def _read_detections(
    path: Path, label_path: Path | None, form: Format, options: ReadOptions
) -> FileData:
    # Each example is a dict of arrays here, where every other reader gives an array.
    outputs: Any
    labels: Any = None
    if label_path is None and form == Format.COCO:
        outputs = read_coco_results(path)
    elif label_path is None:
        outputs = read_yolo_predictions(path, polygons=options.polygons)
    else:
        images, categories = _images(options.images), options.categories
        if form == Format.COCO:
            data = read_coco(path, label_path, images=images, categories=categories)
        else:
            data = read_yolo(path, label_path, images=images, polygons=options.polygons)
        outputs, labels = data.outputs, data.labels
    ids = np.array([str(image["image_id"]) for image in outputs], object)
    return FileData(scores=outputs, labels=labels, ids=ids, id_column="image_id")


def _images(typed: str | None) -> Any:
    """The lines of the file that --images names, or else the word or the folder itself."""
    if typed is None or typed == ALL_IMAGES or Path(typed).is_dir():
        return typed
    with opened_text(Path(typed)) as file:
        return [line.strip() for line in file if line.strip()]
