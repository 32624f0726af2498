import shutil
import sqlite3

import pytest

from escalation_monitor.errors import DataError
from escalation_monitor.history.store import MAIN, SPARE, Store, read_only

DAMAGES = {
    "header": lambda path: path.write_bytes(b"x" * 100 + path.read_bytes()[100:]),
    "middle": lambda path: path.write_bytes(path.read_bytes()[:8192].ljust(80_000, b"\xff")),
    "row": lambda path: path.write_bytes(path.read_bytes().replace(b"[1234]", b"[12#4]")),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:5000]),
    "emptied": lambda path: path.write_bytes(b""),
    "deleted": lambda path: path.unlink(),
}


def put(store, key):
    store.write("INSERT INTO memos VALUES (?, '[1234]')", key)
    return store.commit()


def keys(folder):
    return [key for (key,) in read_only(folder, "SELECT key FROM memos ORDER BY key")]


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path)
    put(store, "a")
    store.tend()
    return store


@pytest.mark.parametrize("running", [True, False])
@pytest.mark.parametrize("damage", DAMAGES)
def test_either_file_is_rebuilt_from_the_other(store, tmp_path, damage, running):
    for name, key in [(MAIN, "b"), (SPARE, "c"), (MAIN, "d")]:
        if not running:
            store.close()
        DAMAGES[damage](tmp_path / name)
        store = store if running else Store(tmp_path)
        assert put(store, key)
        store.tend()
    assert keys(tmp_path) == ["a", "b", "c", "d"]
    assert read_only(tmp_path, "SELECT DISTINCT value FROM memos") == [("[1234]",)]


def test_with_both_damaged_it_starts_afresh_and_keeps_the_wreck(store, tmp_path):
    store.close()
    for name in (MAIN, SPARE):
        DAMAGES["header"](tmp_path / name)
    store = Store(tmp_path)
    assert put(store, "b")
    assert "starts afresh" in store.problem
    assert (tmp_path / "main.damaged").exists()


def test_writes_wait_while_another_program_holds_the_lock(store, tmp_path):
    other = sqlite3.connect(tmp_path / MAIN)
    other.execute("BEGIN EXCLUSIVE")
    assert not put(store, "b")
    assert "locked" in store.problem
    other.close()
    store.tend()
    assert (store.problem, keys(tmp_path)) == ("", ["a", "b"])


def test_a_full_disk_shows_before_any_write_fails(store, monkeypatch):
    full = shutil.disk_usage("/")._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    assert "disk is full" in store.problem


def test_a_later_format_is_refused_and_left_alone(store, tmp_path):
    store.close()
    sqlite3.connect(tmp_path / MAIN).execute("PRAGMA user_version = 2")
    before = (tmp_path / MAIN).read_bytes()
    with pytest.raises(DataError, match=r"format 2.*upgrade"):
        Store(tmp_path)
    assert (tmp_path / MAIN).read_bytes() == before
