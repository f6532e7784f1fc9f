"""Seeded model outputs, made in chunks so that large ones fit in memory."""

import math

import numpy as np

OBJECTS = 7
"""An image of COCO has about so many on average."""
BOXES_NEAR_OBJECTS = 40


def scored_masks(shape, share=0.06, seed=0):
    """Float32 probabilities and a boolean mask. Examples differ in difficulty.

    An image's true pixels come in runs, as objects make them; other rows' are scattered.
    """
    rng = np.random.default_rng(seed)
    scores, labels = np.empty(shape, np.float32), np.empty(shape, bool)
    length = max(1, (1 << 22) // math.prod(shape[1:]))
    run = 16 if len(shape) > 2 and shape[-1] % 16 == 0 else 1
    for start in range(0, shape[0], length):
        part = scores[start : start + length]
        coarse = rng.random((*part.shape[:-1], part.shape[-1] // run), np.float32) < share
        true = labels[start : start + length] = coarse.repeat(run, axis=-1)
        ease = rng.normal(3, 0.6, (len(part),) + (1,) * (len(shape) - 1)).astype(np.float32)
        part[...] = 1 / (1 + np.exp(2 - rng.standard_normal(part.shape, np.float32) - ease * true))
    return scores, labels


def scored_classes(count, classes, seed=0):
    """Float32 rows that sum to 1, and class indices. `count` may be a shape."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=count)
    scores = rng.standard_normal((labels.size, classes), np.float32)
    scores[np.arange(labels.size), labels.ravel()] += 1 + math.log(classes) / 2
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=1, keepdims=True)
    return scores.reshape(*labels.shape, classes), labels


def distograms(chains, length, bins, seed=0):
    """Bell-shaped distributions over distance bins, true distances, and the bins' centres."""
    rng = np.random.default_rng(seed)
    centres = np.linspace(2, 22, bins, dtype=np.float32)
    truths = rng.uniform(2, 22, (chains, length, length)).astype(np.float32)
    scores = np.empty((*truths.shape, bins), np.float32)
    for chain, truth in zip(scores, truths, strict=True):
        guess = truth + rng.normal(0, rng.uniform(1, 2), truth.shape).astype(np.float32)
        chain[...] = np.exp(-0.1 * (centres - guess[..., None]) ** 2)
        chain /= chain.sum(axis=-1, keepdims=True)
    truths[:, np.arange(length), np.arange(length)] = np.nan
    return scores, truths, centres


def quantiles(shape, seed=0):
    """Float32 (lower, point, upper) on the last axis, and true values."""
    rng = np.random.default_rng(seed)
    outputs, truths = np.empty((*shape, 3), np.float32), rng.standard_normal(shape, np.float32)
    spread = rng.random(shape, np.float32) + 0.5
    outputs[..., 1] = rng.random(shape, np.float32)
    outputs[..., 0], outputs[..., 2] = outputs[..., 1] - spread, outputs[..., 1] + spread
    truths *= spread
    truths += outputs[..., 1]
    return outputs, truths


def class_paths(classes):
    """Paths of a tree with up to ten children a node."""
    return [".".join(f"{index:0{len(str(classes - 1))}}") for index in range(classes)]


def random_boxes(rng, count):
    corners = rng.uniform(0, 480, (count, 2))
    return np.hstack([corners, corners + rng.uniform(30, 160, (count, 2))])


def detected_image(rng, boxes, classes):
    """Some boxes lie near an object and have its class, and the fainter ones lie anywhere."""
    objects = 1 + rng.poisson(OBJECTS - 1)
    true, true_classes = random_boxes(rng, objects), rng.integers(classes, size=objects)
    near = rng.integers(objects, size=min(boxes, BOXES_NEAR_OBJECTS))
    others = boxes - len(near)
    corners = np.vstack(
        [true[near] + rng.uniform(-9, 9, (len(near), 4)), random_boxes(rng, others)]
    )
    outputs = {
        "boxes": corners.astype(np.float32),
        "scores": np.append(rng.random(len(near)), rng.random(others) / 2).astype(np.float32),
        "labels": np.append(true_classes[near], rng.integers(classes, size=others)),
    }
    return outputs, {"boxes": true.astype(np.float32), "labels": true_classes}


def detected_images(sizes, classes):
    rng = np.random.default_rng(0)
    return list(zip(*(detected_image(rng, boxes, classes) for boxes in sizes), strict=True))
