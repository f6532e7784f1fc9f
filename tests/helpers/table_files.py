"""Saving a data frame in the format that a file's name asks for."""

import numpy as np


def save(frame, path, *, index=False):
    """An .npz gets the columns cat, dog and bird as its scores, and the others as arrays."""
    if path.endswith(".csv"):
        frame.to_csv(path, index=index, float_format="%.17g")
    elif path.endswith(".parquet"):
        frame.to_parquet(path, index=index)
    else:
        arrays = {name: np.array(frame[name].tolist()) for name in frame}
        if "cat" in arrays:
            classes = ["cat", "dog", "bird"]
            scores = np.column_stack([arrays.pop(name) for name in classes])
            arrays |= {"scores": scores, "class_names": classes}
        np.savez(path, **arrays)
    return path
