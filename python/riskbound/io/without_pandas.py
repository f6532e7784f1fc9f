"""Arrow imports pandas for its first array, which takes as long as reading millions of rows."""

import sys

import pyarrow as pa


class _HidingPandas:
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def keep_pandas_out() -> None:
    """Let Arrow look for pandas once, in vain. It looks again only when it cannot do without."""
    hiding = _HidingPandas()
    sys.meta_path.insert(0, hiding)
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(hiding)
