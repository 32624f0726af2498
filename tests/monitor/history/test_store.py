import shutil
import sqlite3
import threading
from contextlib import closing

import pytest

from escalation_monitor.errors import DataError
from escalation_monitor.history import BACKUP, MAIN, backup, schema
from escalation_monitor.history.reading import opened
from escalation_monitor.history.store import Store

DAMAGES = {
    "header": lambda path: path.write_bytes(b"x" * 100 + path.read_bytes()[100:]),
    "middle": lambda path: path.write_bytes(path.read_bytes()[:8192].ljust(80_000, b"\xff")),
    "row": lambda path: path.write_bytes(path.read_bytes().replace(b"[1234]", b"[12#4]")),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:5000]),
    "emptied": lambda path: path.write_bytes(b""),
    "deleted": lambda path: path.unlink(),
}


def put(store, key, value="[1234]"):
    store.write("REPLACE INTO memos VALUES (?, ?)", key, value)
    store.commit().result()


def memos(store):
    with opened(store.path.parents[1]) as database:
        return dict(database.execute("SELECT * FROM memos"))


def back_up(store):
    backup.snapshot(store.path.parents[1], store.path.with_name(BACKUP))


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "history")
    put(store, "a")
    back_up(store)
    return store


@pytest.mark.parametrize("damage", DAMAGES)
def test_damage_while_it_runs_is_mended_and_loses_nothing(store, damage):
    put(store, "b")
    store.run("PRAGMA wal_checkpoint(TRUNCATE)")
    DAMAGES[damage](store.path)
    put(store, "c")
    assert memos(store) == dict.fromkeys("abc", "[1234]")
    assert "restored from its backup" in store.problem


@pytest.mark.parametrize("damage", DAMAGES)
def test_damage_while_it_is_stopped_is_mended_from_the_backup(store, damage):
    store.close(60)
    DAMAGES[damage](store.path)
    store = Store(store.path.parent)
    put(store, "b")
    assert memos(store) == dict.fromkeys("ab", "[1234]")


def test_rows_newer_than_the_backup_are_saved_from_a_damaged_file(store):
    put(store, "b", "2")
    store.close(60)
    DAMAGES["row"](store.path)
    assert memos(Store(store.path.parent)) == {"a": "[1234]", "b": "2"}


def test_with_both_damaged_it_starts_afresh_and_keeps_the_wreck(store):
    store.close(60)
    for name in (MAIN, BACKUP):
        DAMAGES["header"](store.path.with_name(name))
    store = Store(store.path.parent)
    put(store, "b")
    assert [*memos(store)] == ["b"]
    assert "had no backup" in store.problem
    assert store.path.with_name("main.damaged").exists()


def test_a_damaged_file_never_replaces_the_backup(store):
    store.close(60)
    before = store.path.with_name(BACKUP).read_bytes()
    DAMAGES["row"](store.path)
    with pytest.raises(DataError, match="integrity"):
        back_up(store)
    assert store.path.with_name(BACKUP).read_bytes() == before


def test_writes_wait_while_another_program_holds_the_lock(store):
    with closing(sqlite3.connect(store.path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        put(store, "b")
        assert "locked" in store.problem
    store.tend().result()
    assert (store.problem, [*memos(store)]) == ("", ["a", "b"])


def test_a_disk_that_hangs_holds_up_no_commit(store, monkeypatch):
    answer = threading.Event()
    monkeypatch.setattr(store, "_left_as", ())
    monkeypatch.setattr(backup, "check", lambda _: answer.wait(60))
    store.write("REPLACE INTO memos VALUES ('b', '1')")
    stored = store.commit(patient=True)
    assert not stored.done()
    answer.set()
    stored.result()
    assert "b" in memos(store)


def test_a_write_that_can_never_be_made_blocks_no_other(store):
    put(store, "b", "not JSON")
    put(store, "c")
    assert (store.problem, [*memos(store)]) == ("", ["a", "c"])


def test_a_full_disk_shows_before_any_write_fails(store, monkeypatch):
    full = shutil.disk_usage("/")._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    assert "disk is full" in store.problem


def test_on_a_nearly_full_disk_the_log_does_not_grow(store, monkeypatch):
    nearly_full = shutil.disk_usage("/")._replace(free=500_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full)
    store.run("PRAGMA wal_checkpoint(TRUNCATE)")
    for number in range(50):
        put(store, "a", str(number))
        store.run("DELETE FROM memos")
    assert store.path.with_name(f"{MAIN}-wal").stat().st_size < 20_000


def test_a_later_format_is_refused_and_left_alone(store):
    store.run(f"PRAGMA user_version = {schema.VERSION + 1}")
    store.close(60)
    before = store.path.read_bytes()
    with pytest.raises(DataError, match=rf"format {schema.VERSION + 1}.*upgrade"):
        Store(store.path.parent)
    assert store.path.read_bytes() == before
