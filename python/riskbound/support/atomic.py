"""Writing a file so that a reader sees the old one or the new one, whole."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

_PRIVATE = 0o600
"""Nobody else may open a draft before it has the permissions of the file that it replaces."""
_ORDINARY = 0o666
"""What `open` asks for, and the umask then narrows."""


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a new file that takes the place of `path` only if the block ends without an error."""
    target = Path(path).resolve()
    exists = target.exists()
    if exists and not target.is_file():
        raise OSError(f"cannot write {path}: it exists and is not a regular file")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: its folder does not exist")
    draft = target.with_name(draft_name())
    opener = partial(os.open, mode=_PRIVATE if exists else _ORDINARY)
    try:
        with open(draft, "xb", opener=opener) as file:
            if exists:
                _copy_permissions(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def draft_name() -> str:
    """A fresh, hidden name for output that is not finished."""
    return f".riskbound-{os.urandom(8).hex()}.tmp"


def _copy_permissions(target: Path, draft: Path) -> None:
    if sys.platform == "win32":
        # There the folder gives a new file its permissions. All that Python could copy is the
        # read-only flag, and a draft that had it could not be removed.
        return
    old, new = target.stat(), draft.stat()
    if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        try:
            os.chown(draft, old.st_uid, old.st_gid)
        except PermissionError:
            raise PermissionError(
                f"cannot write {target}: it belongs to another user or group, and this user cannot "
                "keep it so. Remove the file first, or choose another name"
            ) from None
    # On Linux this copies access control lists as well as the mode.
    shutil.copystat(target, draft)
