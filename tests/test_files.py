import stat

import pytest

from spiralwatch.files import atomic_write


def test_the_target_changes_only_when_the_block_ends(tmp_path):
    target = tmp_path / ("long" * 63)
    target.write_bytes(b"old")
    with atomic_write(target, mode=0o600) as file:
        file.write(b"new")
        file.flush()
        assert target.read_bytes() == b"old"
    assert (target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (b"new", 0o600)
    assert list(tmp_path.iterdir()) == [target]


def test_an_interrupted_write_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / "file", mode=0o600):
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
