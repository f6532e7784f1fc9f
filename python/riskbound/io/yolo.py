"""Folders of YOLO text files: a detector's predictions, paired with the labels by name."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from riskbound.errors import InputError
from riskbound.io.boxes import ALL_IMAGES, DetectionData, Image, are_most, check_coverage
from riskbound.io.text_files import PathLike, as_path, opened_text
from riskbound.io.yolo_lines import YoloFormat
from riskbound.support.names import listed

_CLASSES = "classes.txt"
_IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp"),
    *(".avif", ".dng", ".heic", ".heif", ".jp2", ".mpo", ".pfm"),
)


def read_yolo(
    predictions: PathLike,
    labels: PathLike,
    *,
    images: PathLike | Iterable[PathLike] | None = None,
    polygons: bool = False,
) -> DetectionData:
    """Read two folders with a .txt for each image. Boxes stay in shares of the image, from 0 to 1.

    YOLO writes no file where there is no box, so an image with neither a box nor an object is known
    only from `images`: the folder of images that the model was run on, or their names.
    `images="all"` confirms that both folders are of the same images, where few files pair up.

    With `polygons`, a longer line is a polygon or a rotated box, and gives the box round it.
    """
    prediction_folder = as_path(predictions, "predictions")
    label_folder = as_path(labels, "labels")
    predicted, labelled = _box_files(prediction_folder), _box_files(label_folder)
    if not labelled:
        raise InputError(f"{label_folder} holds no .txt file of labels")
    class_names = _common_class_names(prediction_folder, label_folder)
    names = _image_names(images, predicted, labelled)
    output_format = YoloFormat(has_scores=True, polygons=polygons, class_names=class_names)
    label_format = YoloFormat(has_scores=False, polygons=polygons, class_names=class_names)
    data = DetectionData(
        outputs=[output_format.read(predicted.get(name), name) for name in names],
        labels=[label_format.read(labelled.get(name), name) for name in names],
        class_names=class_names,
    )
    if images is None:
        _check_predictions_have_labels(predicted, labelled, label_folder)
        check_coverage(data, prediction_folder)
    elif labelled.keys().isdisjoint(names):
        raise InputError(
            f"none of the images ({listed(names, 3)}) has labels in {label_folder}, which has "
            f"{listed(list(labelled), 3)}"
        )
    return data


def read_yolo_predictions(folder: Path, *, polygons: bool) -> list[Image]:
    """The outputs alone, for the images that have a file."""
    form = YoloFormat(has_scores=True, polygons=polygons, class_names=_class_names(folder))
    return [form.read(path, name) for name, path in _box_files(folder).items()]


def _visible(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__")))
    except OSError as error:
        raise InputError(f"cannot read the folder {folder}: {error.strerror}") from error


def _box_files(folder: Path) -> dict[str, Path]:
    """The text files by their image's name. Images and caches may lie among them."""
    files = {}
    for path in _visible(folder):
        # Passing over such a folder would turn its images into ones with no box.
        if path.is_dir() and any(path.rglob("*.txt")):
            raise InputError(f"{folder} has text files in {path}: name the one folder to read")
        if path.suffix.lower() == ".txt" and path.name.lower() != _CLASSES:
            files[path.stem] = path
    return files


def _class_names(folder: Path) -> dict[int, str] | None:
    if not (folder / _CLASSES).is_file():
        return None
    with opened_text(folder / _CLASSES) as file:
        names = [line.strip() for line in file.read().rstrip().splitlines()]
    return dict(enumerate(names)) or None


def _common_class_names(prediction_folder: Path, label_folder: Path) -> dict[int, str] | None:
    of_model = _class_names(prediction_folder)
    of_labels = _class_names(label_folder) or _class_names(label_folder.absolute().parent)
    if of_model and of_labels and of_model != of_labels:
        raise InputError(
            f"{prediction_folder / _CLASSES} lists {listed(list(of_model.values()))}, but the "
            f"labels' classes are {listed(list(of_labels.values()))}. Number both sides alike"
        )
    return of_labels or of_model


def _image_names(
    images: object, predicted: Mapping[str, Path], labelled: Mapping[str, Path]
) -> list[str]:
    """The images that the model was run on, each by its file's name without the suffix."""
    if images is None or (isinstance(images, str) and images == ALL_IMAGES):
        return sorted(predicted.keys() | labelled.keys())
    if isinstance(images, str | os.PathLike):
        paths = [path for path in _visible(Path(images)) if _is_image(path)]
    elif isinstance(images, Iterable):
        paths = [as_path(image, "each of images") for image in images]
    else:
        raise InputError(f"images must be '{ALL_IMAGES}', a folder or a list of names")
    path_of: dict[str, Path] = {}
    for path in paths:
        name = path.stem if _is_image(path) else path.name
        if path_of.setdefault(name, path) != path:
            raise InputError(f"{path_of[name]} and {path} would share {name}.txt: rename one")
    if unknown := [path for name, path in predicted.items() if name not in path_of]:
        raise InputError(
            f"{unknown[0]} is for none of the images ({len(unknown):,} such files in all). The "
            f"images are {listed(list(path_of), 3) or 'none'}"
        )
    return sorted(path_of)


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in _IMAGE_SUFFIXES


def _check_predictions_have_labels(
    predicted: Mapping[str, Path], labelled: Mapping[str, Path], label_folder: Path
) -> None:
    """An image that nobody has labelled looks like one that has no object."""
    unlabelled = [path for name, path in predicted.items() if name not in labelled]
    none_pairs = unlabelled and len(unlabelled) == len(predicted)
    if none_pairs or are_most(len(unlabelled), len(predicted)):
        raise InputError(
            f"{unlabelled[0]} has no partner in {label_folder}, which has "
            f"{listed(list(labelled), 3)} ({len(unlabelled):,} of {len(predicted):,} have none). "
            f"Name the files alike or, if those images have no object, give images='{ALL_IMAGES}'"
        )
