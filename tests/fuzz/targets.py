"""The parsers, each with valid inputs and a way to damage them.

Any input must give a result or one of riskbound's own errors. The tests try a few inputs, and
scripts/fuzz_parsers.py tries many, under a cap on time and memory.
"""

import warnings
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple
from unittest import mock

import numpy as np

import riskbound as rb
from fuzz import mutations, seeds
from helpers.boxes import cluttered
from riskbound.bounds import BOUNDS
from riskbound.cli import params
from riskbound.io import FileData, opening, read_coco, read_trec, read_yolo
from riskbound.io.options import ReadOptions
from riskbound.io.reading import read_files
from riskbound.plugins import registry

LONGEST_INPUT = 1 << 16
"""A mutation can make an input a thousand times as long, and another would do so again."""

_MOST_COLUMNS = 100
"""A certificate for more columns is given the wrong number, so that its outputs stay small."""

_READINGS = (
    ReadOptions(),
    ReadOptions(id_column="id", class_column="class"),
    ReadOptions(id_column="id", group_column="site", weight_column="weight", streams=True),
    ReadOptions(unit_column="site", extra_columns=("weight",), skip_unlabelled=True),
    ReadOptions(classes=("dog", "cat"), ignore="bird, small", label_kind="one-class"),
    ReadOptions(with_labels=False, keeps_ids=True, streams=True),
    ReadOptions(label_kind="numbers", streams=True),
    ReadOptions(id_column="id", class_column="class", streams=True),
    ReadOptions(weight_column="weight"),
)


class Target(NamedTuple):
    file_name: str
    seeds: Callable
    mutate: Callable
    read: Callable
    """It takes the input's path, and may write other files beside it."""

    def accepts(self, data, folder):
        """Whether the input gives a result. Any exception that this raises is a bug."""
        path = folder / self.file_name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data)
        with warnings.catch_warnings(action="ignore"), suppress(rb.InputError):
            self.read(path)
            return True
        return False

    def mutated(self, data, rng):
        for _ in range(rng.choice((1, 1, 2, 4))):
            changed = self.mutate(data, rng)
            data = changed if len(changed) <= LONGEST_INPUT else data
        return data


def _table(path):
    """Read it in one way after another until one suits it. The input decides which is first."""
    first = zlib.crc32(path.read_bytes()) % len(_READINGS)
    *others, last = _READINGS[first:] + _READINGS[:first]
    with mock.patch.object(opening, "STREAMED_FROM_BYTES", 0):
        for options in others:
            with suppress(rb.InputError):
                return read_files(path, None, options)
        return read_files(path, None, last)


def _beside(path, name, data):
    other = path.parent / name
    other.parent.mkdir(exist_ok=True)
    other.write_bytes(data)
    return other


def _run(path):
    read_trec(path, _beside(path, "qrels.txt", seeds.QRELS))


def _qrels(path):
    read_trec(_beside(path, "bm25.run", seeds.RUN), path)


def _yolo_boxes(path):
    read_yolo(path.parent, _beside(path, "../labels/a.txt", seeds.OBJECTS).parent, polygons=True)


def _yolo_objects(path):
    read_yolo(_beside(path, "../boxes/a.txt", seeds.BOXES).parent, path.parent, polygons=True)


def _coco_results(path):
    read_coco(path, _beside(path, "annotations.json", seeds.ANNOTATIONS))


def _coco_annotations(path):
    read_coco(_beside(path, "results.json", seeds.RESULTS), path)


def _params(path):
    """The first line names a plugin or a bound, and each of the others is one `--param`."""
    # Python gives a program its arguments in this way, and none can hold a NUL.
    text = path.read_bytes().replace(b"\0", b"").decode(errors="surrogateescape")
    name, *typed = text.split("\n")
    kind = "loss" if ("loss", name) in registry().entries else "family"
    maker = BOUNDS.get(name) or registry().find(kind, name).plugin
    data = FileData(np.eye(3), classes=("cat", "dog", "bird"), arrays={"costs": np.ones(3)})
    (recipe,) = params.assign([maker], typed)
    str(recipe.make(data))


def _certificate(path):
    """Whatever loads must also print, save, come back the same and predict."""
    certificate = rb.load(path)
    try:
        str(certificate), repr(certificate), certificate.to_dict()
        certificate.save(path.with_name("again.json"))
        assert rb.load(path.with_name("again.json")) == certificate
    except rb.InputError as error:
        raise AssertionError("a certificate that has loaded is refused later") from error
    contents = certificate.contents
    if contents.schema is not None:
        groups = [contents.results[0].group] * 2 if contents.grouping == "group" else None
        certificate.predict(_two_outputs(contents.schema), groups)


def _two_outputs(schema):
    if schema.task.name == "detection":
        return cluttered(2, seed=0)[0]
    shape = [2, *[4] * (min(schema.ndim, 6) - 1)]
    class_axis = min(schema.class_axis or -1, len(shape) - 1)
    if schema.width is not None:
        shape[class_axis] = min(schema.width, _MOST_COLUMNS)
    return np.full(shape, 1 / shape[class_axis])


def _monitor(path):
    monitor = rb.Monitor.load(path)
    str(monitor), monitor.watches
    seeds.feed(monitor)
    monitor.save(path.with_name("again.json"))


TARGETS = {
    "csv": Target("table.csv", seeds.csv_files, mutations.of_text, _table),
    "jsonl": Target("table.jsonl", seeds.json_lines_files, mutations.of_json_lines, _table),
    "parquet": Target("table.parquet", seeds.parquet_files, mutations.of_bytes, _table),
    "feather": Target("table.feather", seeds.feather_files, mutations.of_bytes, _table),
    "xlsx": Target("table.xlsx", seeds.workbooks, mutations.of_workbook, _table),
    "trec-run": Target("bm25.run", lambda: seeds.RUNS, mutations.of_text, _run),
    "trec-qrels": Target("qrels.txt", lambda: seeds.JUDGEMENTS, mutations.of_text, _qrels),
    "yolo-boxes": Target("boxes/a.txt", lambda: [seeds.BOXES], mutations.of_text, _yolo_boxes),
    "yolo-labels": Target(
        "labels/a.txt", lambda: [seeds.OBJECTS], mutations.of_text, _yolo_objects
    ),
    "coco-results": Target(
        "results.json", lambda: [seeds.RESULTS], mutations.of_json, _coco_results
    ),
    "coco-annotations": Target(
        "annotations.json", lambda: [seeds.ANNOTATIONS], mutations.of_json, _coco_annotations
    ),
    "param": Target("params.txt", lambda: seeds.PARAMS, mutations.of_text, _params),
    "certificate-1": Target(
        "cert.json", seeds.released_certificates, mutations.of_json, _certificate
    ),
    "certificate-2": Target("cert.json", seeds.certificates, mutations.of_json, _certificate),
    "monitor": Target("monitor.json", seeds.monitors, mutations.of_json, _monitor),
}
