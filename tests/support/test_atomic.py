"""A replaced file keeps its owner and its mode, and so does its draft."""

import os
import stat

import pytest

from riskbound.support.atomic import replacing

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX owners and modes")
root_only = pytest.mark.skipif(
    os.name != "posix" or os.geteuid() != 0, reason="only root can give a file away"
)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "c.json").write_text("old")
    return tmp_path / "c.json"


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444, 0o666])
def test_the_mode_is_kept_while_writing(path, mode):
    path.chmod(mode)
    with replacing(path) as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == mode
        file.write(b"new")
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", mode)


def test_the_time_is_that_of_the_new_file(path):
    os.utime(path, (0, 0))
    with replacing(path) as file:
        file.write(b"new")
    assert path.stat().st_mtime > 0


def test_a_new_file_has_the_usual_mode(path):
    with replacing(path.with_name("new.json")) as file:
        file.write(b"new")
    assert path.with_name("new.json").stat().st_mode == path.stat().st_mode


@root_only
def test_the_owner_is_kept_while_writing(path):
    os.chown(path, 1234, 5678)
    with replacing(path) as file:
        draft = os.fstat(file.fileno())
    for status in (draft, path.stat()):
        assert (status.st_uid, status.st_gid) == (1234, 5678)


@root_only
def test_an_owner_that_cannot_be_kept_is_an_error(path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    os.chown(path, 1234, 5678)
    monkeypatch.setattr(os, "chown", refuse)
    with pytest.raises(PermissionError, match="another user"), replacing(path) as file:
        file.write(b"new")
    assert (list(path.parent.iterdir()), path.read_text()) == ([path], "old")
