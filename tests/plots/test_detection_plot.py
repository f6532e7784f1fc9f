import io

import numpy as np
import pytest

import riskbound as rb
from riskbound import plots

OUTPUTS = {"boxes": [[1, 2, 5, 8], [4, 4, 9, 6]], "labels": [1, 0]}
LABELS = {"boxes": [[1, 1, 5, 7], [0, 0, 20, 3]], "iscrowd": [0, 1]}


def boxes_by_legend(figure):
    """The corners of the rectangles that are drawn like each entry of the legend."""
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    ax = figure.axes[0]
    legend = ax.get_legend()
    return {
        text.get_text(): [
            patch.get_bbox().extents.tolist()
            for patch in ax.patches
            if hasattr(patch, "get_bbox")
            and patch.get_edgecolor() == handle.get_edgecolor()
            and patch.get_linewidth() == handle.get_linewidth()
        ]
        for text, handle in zip(legend.get_texts(), legend.legend_handles, strict=True)
    }


@pytest.mark.parametrize("image", [None, np.zeros((10, 20)), np.ones((10, 20, 3), np.uint8)])
def test_boxes_are_drawn_as_the_legend_says(image):
    figure = plots.detection(OUTPUTS, LABELS, [True, False], image=image)
    assert boxes_by_legend(figure) == {
        "true": [[1, 1, 5, 7]],
        "crowd": [[0, 0, 20, 3]],
        "kept": [[1, 2, 5, 8]],
        "dropped": [[4, 4, 9, 6]],
    }
    (left, right), (bottom, top) = figure.axes[0].get_xlim(), figure.axes[0].get_ylim()
    assert left <= 0 < 20 <= right
    assert top <= 0 < 8 <= bottom


def test_shares_of_the_image_become_pixels():
    outputs, image = {"boxes": [[0.25, 0.5, 0.5, 1]]}, np.zeros((10, 20))
    with pytest.raises(rb.InputError, match="normalized=True"):
        plots.detection(outputs, None, [True], image=image)
    figure = plots.detection(outputs, None, [True], image=image, normalized=True)
    assert boxes_by_legend(figure) == {"kept": [[5, 5, 10, 10]], "dropped": []}


def test_an_image_with_no_box_and_no_object():
    figure = plots.detection({"boxes": []}, {"boxes": []}, [], class_names=["cat"])
    assert boxes_by_legend(figure) == {"true": [], "kept": [], "dropped": []}


@pytest.mark.parametrize("names", [["cat", r"$\cost{ in $"], {1: r"$\cost{ in $"}])
def test_class_names_are_never_mathtext(names):
    figure = plots.detection(OUTPUTS, LABELS, [True, False], class_names=names)
    boxes_by_legend(figure)
    assert [text.get_text() for text in figure.axes[0].texts] == [names[1]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"outputs": [OUTPUTS]}, "Index a list first"),
        ({"kept": [True]}, "each of 2 boxes"),
        ({"kept": [0, 1]}, "must be boolean"),
        ({"labels": {"boxes": [[3, 0, 1, 1]]}}, "box 0 of labels"),
        ({"labels": {"boxes": [[0, 0, np.nan, 1]]}}, "box 0 of labels"),
        ({"labels": {"boxes": [0, 0, 1, 1]}}, r"shape \(n, 4\)"),
        ({"image": np.zeros((3, 10, 20))}, "colours last"),
    ],
)
def test_detection_refuses(change, message):
    arguments = {"outputs": OUTPUTS, "labels": LABELS, "kept": [True, False]} | change
    with pytest.raises(rb.InputError, match=message):
        plots.detection(**arguments)


def test_grown_boxes_are_drawn_in_place_of_those_that_they_came_from():
    outputs, labels = rb.simulate.detections(200, seed=0)
    family = rb.families.BoxMargin(min_score=0.3)
    cert = rb.calibrate(outputs, labels, loss="uncovered", family=family, max_risk=0.4)
    image = next(each for each in outputs if np.ptp(1 * (each["scores"] >= 0.3)))
    grown = cert.predict(image)
    figure = plots.detection(image, None, grown, class_names="abc")
    drawn = boxes_by_legend(figure)
    np.testing.assert_allclose(drawn["kept"], grown["boxes"])
    np.testing.assert_allclose(drawn["dropped"], image["boxes"][image["scores"] < 0.3])
    assert [text.get_text() for text in figure.axes[0].texts] == ["abc"[i] for i in grown["labels"]]
    with pytest.raises(rb.InputError, match="for this image"):
        plots.detection({"boxes": []}, None, grown)
