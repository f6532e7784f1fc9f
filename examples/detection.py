"""Set a detector's threshold so that, on average, it finds at least 90% of an image's objects.

    python examples/detection.py [data.npz]

An .npz has a row for each predicted box in `image`, `boxes`, `classes` and `scores`, and one for
each object in `true_image`, `true_boxes` and `true_classes`. Without one, the boxes are simulated.
"""

import argparse

import numpy as np

import riskbound as rb


def from_file(path):
    data = dict(np.load(path))
    outputs, labels = [], []
    for image in np.union1d(data["image"], data["true_image"]):
        rows, true = data["image"] == image, data["true_image"] == image
        boxes, scores, classes = (data[key][rows] for key in ("boxes", "scores", "classes"))
        outputs.append({"boxes": boxes, "scores": scores, "labels": classes})
        labels.append({"boxes": data["true_boxes"][true], "labels": data["true_classes"][true]})
    return outputs, labels


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("path", nargs="?", help="an .npz of predicted and true boxes")
path = parser.parse_args().path
outputs, labels = map(np.array, from_file(path) if path else rb.simulate.detections(2000))
held_out, calibration = np.array_split(np.random.default_rng(0).permutation(len(outputs)), 2)

cert = rb.calibrate(outputs[calibration], labels[calibration], loss="object-fnr", max_risk=0.1)
result = cert.evaluate(outputs[held_out], labels[held_out])

print(cert)
print(f"Held out:   risk {result.risk:.4f}, mean size {result.mean_size:.2f} boxes.")
for image in outputs[held_out[:3]]:
    keep = cert.predict(image)
    print(f"  {keep.sum()} of {len(keep)} boxes kept, of the classes {image['labels'][keep]}")
