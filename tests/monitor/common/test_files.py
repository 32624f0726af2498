import pytest

from escalation_monitor.common.files import replacing


def test_the_file_is_replaced_with_the_mode_asked_for(tmp_path):
    with replacing(tmp_path / "a.csv", mode=0o600) as draft:
        draft.write_text("new")
    [path] = tmp_path.iterdir()
    assert (path.name, path.read_text(), path.stat().st_mode & 0o777) == ("a.csv", "new", 0o600)


def test_a_failure_leaves_the_old_file_and_no_draft(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(OSError), replacing(tmp_path / "a") as draft:
        draft.write_text("half")
        raise OSError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
