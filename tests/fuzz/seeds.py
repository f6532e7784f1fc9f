"""Valid inputs, from which the mutations start."""

import io
import json
import tempfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd

import riskbound as rb
from helpers.boxes import cluttered

RELEASED = Path(__file__).parents[1] / "released" / "files"
_NEEDS_ITS_OBJECT = "v1-unregistered"

RUN = b"q1 Q0 d7 1 12.5 bm25\nq1 Q0 d2 2 9.1 bm25\nq2 Q0 d2 1 3 bm25\n"
QRELS = b"q1 0 d2 2\nq1 0 d5 1\nq2 0 d2 0\n"
RUNS = (
    RUN,
    b"q1\td7\t1\nq1\td2\t2\nq2\td2\t1\n",
    b"q1 d7 1 12.5\nq1 d2 2 9.1\n",
    b"query document score\nq1 d2 3\nq2 d1 -4\n",
)
JUDGEMENTS = (QRELS, b'query-id\tcorpus-id\tscore\nq1\td2\t1\nq2\t"d""5"\t2\n')

BOXES = b"0 0.5 0.5 0.2 0.3 0.9\n1 0.1 0.1 0.4 0.1 0.3 0.5 0.25\n"
OBJECTS = b"0 0.5 0.5 0.2 0.3\n1 0.1 0.1 0.4 0.1 0.3 0.5\n"

_BOX = {"image_id": 42, "category_id": 13, "bbox": [10, 20, 30, 40]}
RESULTS = json.dumps([_BOX | {"score": 0.9}, _BOX | {"image_id": "b", "score": 0.1}]).encode()
ANNOTATIONS = json.dumps(
    {
        "images": [{"id": 42}, {"id": "b"}],
        "categories": [{"id": 1, "name": "person"}, {"id": 13, "name": "stop sign"}],
        "annotations": [_BOX, _BOX | {"category_id": 1, "iscrowd": 1}],
    }
).encode()

PARAMS = (
    b"class-cost\ncosts=1,2,4",
    b"class-cost\ncosts=@costs",
    b"cost-weighted\ncost-weighted.costs=[1, 2.5, 4]",
    b"bin-distance\nbins=1,2,3\ncap=none",
    b"exceeds\nloss=fnr\nlevel=0.5",
    b"tree-distance\ntree=3,3,4,4,-1",
    b"ancestor\ntree=pet/cat,pet/dog,bird",
    b'ancestor\ntree={"cat": "pet", "dog": "pet", "bird": "all", "pet": "all"}',
    b"raps\npenalty=0.1\nfree=2",
    b"local-peak\nradius=2\nfloor=0.1",
    b"threshold\nnonempty=true",
    b"fdr\nempty=skip",
    b"learned\nextras=bm25",
    b"anytime\ngroups=007,south",
    b"pinelis-utev\ncv=2",
)

_SIDE = {"id": ["007", "008", "009"], "site": ["a", "b", "a"], "weight": [1, 2, 0.5]}
_SCORES = {"cat": [0.7, 0.1, 0.2], "dog": [0.2, 0.8, 0.2], "bird, small": [0.1, 0.1, 0.6]}
_COLUMNS = (
    _SIDE | _SCORES | {"label": ["cat", "dog", "bird, small"]},
    _SIDE | _SCORES | {"label": [["cat", "dog"], [], ["bird, small"]]},
    _SIDE | {"score": [0.9, 0.2, 0.4], "label": [True, False, True]},
    {"p0": [0.9, 0.2, 0.4], "p1": [0.1, 0.8, 0.6], "label": [0, 1, 1]},
    {"scores": [[0.9, 0.1, 0], [0.2, 0.7, 0.1]], "label": [[1, 0, 1], [0, 1, 0]]},
    {"lower": [1.5, 2], "upper": [3.5, 4], "label": [2.25, 5]},
    {"id": [*"aabb"], "class": [*"xyxy"], "score": [0.9, 0.1, 0.3, 0.7], "label": [*"xxyy"]},
)
FRAMES = tuple(map(pd.DataFrame, _COLUMNS))


def csv_files():
    from_excel = "Scores\r\n\r\n" + FRAMES[0].to_csv(sep=";", decimal=",", lineterminator="\r\n")
    return [from_excel.encode(), *(frame.to_csv(index=False).encode() for frame in FRAMES)]


def json_lines_files():
    nested = b'{"p": {"cat": 0.9, "dog": 0.1}, "label": "cat", "day": "2024-05-01"}\n'
    return [nested, *(frame.to_json(orient="records", lines=True).encode() for frame in FRAMES)]


def parquet_files():
    return [frame.to_parquet(compression=None) for frame in FRAMES]


def feather_files():
    return [_written(frame.to_feather, compression="uncompressed") for frame in FRAMES]


def workbooks():
    files = []
    for frame in FRAMES:
        workbook = openpyxl.Workbook()
        for row in [frame.columns, *frame.itertuples(index=False)]:
            workbook.active.append([str(cell) if type(cell) is list else cell for cell in row])
        files.append(_written(workbook.save))
    return files


def _written(write, **options):
    file = io.BytesIO()
    write(file, **options)
    return file.getvalue()


def released_certificates():
    paths = sorted(set(RELEASED.glob("v1-*.json")) - set(RELEASED.glob("v1-monitor-*")))
    return [path.read_bytes() for path in paths if path.stem != _NEEDS_ITS_OBJECT]


def certificates():
    return [json.dumps(each.to_dict()).encode() for each in _calibrated()]


def monitors():
    files = [(RELEASED / f"v1-monitor-{name}.json").read_bytes() for name in ("plain", "table")]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "monitor.json")
        for certificate in _calibrated()[:4]:
            monitor = rb.Monitor(certificate)
            feed(monitor)
            monitor.save(path)
            files.append(path.read_bytes())
    return files


def feed(monitor):
    """Give a monitor three losses, with whatever else its certificate asks for."""
    contents = monitor.certificate.contents
    monitor.update_losses(
        np.ones((3, len(contents.max_risks))),
        [contents.results[0].group] * 3 if contents.grouping else None,
        sample_weight=np.ones(3) if contents.weighting else None,
    )


def _calibrated():
    """Certificates that between them use every key of the present format."""
    rng, count = np.random.default_rng(0), 300
    scores, classes = rng.dirichlet([0.3] * 3, count), ["cat", "dog", "bird"]
    labels, masks = scores.argmax(axis=1), scores > 0.3
    maps, values = rng.random((count, 4, 4)), rng.normal(size=count)
    losses = np.sort(rng.random((count, 3)) < 0.1)[:, ::-1].astype(float)
    tree = rb.Tree.from_paths(["pet/cat", "pet/dog", "bird"])
    costs = rb.losses.ClassCost(np.array([1.0, 2.0, 4.0]))

    def calibrate(outputs, labels, loss, max_risk=0.4, **options):
        return rb.calibrate(outputs, labels, loss=loss, max_risk=max_risk, seed=0, **options)

    return [
        calibrate(scores, labels, "miscoverage", classes=classes, groups="class", meta={"a": 1}),
        calibrate(scores, masks, ["fnr", "no-hit"], [0.4, 0.4], groups=np.arange(count) % 2),
        calibrate(scores, masks, "fnr", sample_weight=rng.uniform(0.5, 1, count), max_weight=1),
        rb.learn_then_test(losses, [{"k": 1}, ("b", 2.5), np.float32(1)], max_risk=0.4),
        rb.calibrate_table(losses, [0, 1, 2], max_risk=0.4, bound=rb.bounds.PinelisUtev(5)),
        calibrate(scores[:, 0], masks[:, 0], "fnr", units=np.arange(count) // 2),
        calibrate(scores, labels, costs, family=rb.families.Raps(0.1, 1)),
        calibrate(scores, labels, rb.losses.TreeDistance(tree), family=rb.families.Ancestor(tree)),
        calibrate(scores, masks, rb.losses.Exceeds("fnr", 0.5), family="top-k"),
        calibrate(scores, masks, "fnr", family="learned"),
        calibrate(maps, maps > 0.5, "fnr", 0.9, family="local-peak"),
        calibrate(values, values + rng.normal(size=count), "miscoverage", family="interval"),
        calibrate(values, values * rng.random(count), "miscoverage", family="learned-interval"),
        calibrate(*cluttered(60, seed=0), "object-fnr", 0.95),
    ]
