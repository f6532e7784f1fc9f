"""Binomial tails that stay accurate at any n below 2**53.

Arguments broadcast like NumPy's, and scalars give a scalar.
"""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from riskbound import _core
from riskbound.errors import InputError

__all__ = ["bentkus", "binomial_cdf", "binomial_logcdf", "binomial_upper"]

Values = np.float64 | NDArray[np.float64]

# Python sees Ctrl-C between chunks, and no argument is ever converted or broadcast whole.
_CHUNK = 8192


def binomial_cdf(k: ArrayLike, n: ArrayLike, p: ArrayLike) -> Values:
    """The chance of at most `k` successes in `n` trials that each succeed with chance `p`."""
    return _apply("cdf", k=k, n=n, p=p)


def binomial_logcdf(k: ArrayLike, n: ArrayLike, p: ArrayLike) -> Values:
    """The logarithm of `binomial_cdf`, finite even where that underflows."""
    return _apply("logcdf", k=k, n=n, p=p)


def binomial_upper(k: ArrayLike, n: ArrayLike, delta: ArrayLike) -> Values:
    """The Clopper–Pearson limit: the least p with `binomial_cdf(k, n, p) <= delta`, rounded up."""
    return _apply("upper", k=k, n=n, delta=delta)


def bentkus(mean: ArrayLike, n: ArrayLike, p: ArrayLike) -> Values:
    """Bentkus's limit on the chance that `n` losses in [0, 1] of true mean `p` average `mean`
    or less: `min(1, e * binomial_cdf(ceil(n * mean), n, p))`.
    """
    return _apply("bentkus", mean=mean, n=n, p=p)


def _apply(name: Literal["cdf", "logcdf", "upper", "bentkus"], **arguments: ArrayLike) -> Values:
    arrays = [_numbers(argument, value) for argument, value in arguments.items()]
    try:
        shape = np.broadcast(*arrays).shape
    except ValueError:
        shapes = ", ".join(f"{a} {x.shape}" for a, x in zip(arguments, arrays, strict=True))
        raise InputError(f"these shapes do not broadcast together: {shapes}") from None
    layout: Any = ["readonly", "contig", "aligned"]  # NumPy's stubs misspell "contig".
    chunks = np.nditer(
        arrays,
        flags=["external_loop", "buffered", "zerosize_ok"],
        op_flags=[layout] * 3,
        op_dtypes=[np.float64] * 3,
        order="C",
        casting="same_kind",
        buffersize=_CHUNK,
    )
    values = np.empty(chunks.itersize)
    start = 0
    for columns in chunks:
        chunk = _core.binomial_tail(name, columns, start if shape else None)
        values[start : start + len(chunk)] = chunk
        start += len(chunk)
    return values.reshape(shape)[()]


def _numbers(argument: str, value: ArrayLike) -> NDArray[Any]:
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise InputError(f"{argument} is not a rectangular array: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(
            f"{argument} must hold real numbers of at most 64 bits, got dtype {array.dtype}"
        )
    return array
