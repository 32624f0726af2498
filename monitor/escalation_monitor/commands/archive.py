"""A backup: one ZIP file with a state directory's history and fittings, and the configuration."""

import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from escalation_monitor import history
from escalation_monitor.common import clock
from escalation_monitor.common.files import replacing
from escalation_monitor.common.version import VERSION
from escalation_monitor.errors import DataError, EscalationError
from escalation_monitor.fitting import store
from escalation_monitor.history.backup import install_snapshot, snapshot

FORMAT = 1
CONTENTS, HISTORY, CONFIG = "backup.json", "history.sqlite3", "config.toml"
FOLDERS = (history.FOLDER, store.FOLDER)
"""What a backup stands for in a state directory."""

_MEMBER = re.compile(rf"{re.escape(HISTORY)}|{re.escape(CONFIG)}|{store.FOLDER}/[\w-]+\.json")


class Contents(msgspec.Struct):
    format: int
    version: str
    made: str
    files: list[str]

    def describe(self) -> str:
        fittings = sum(name.startswith(store.FOLDER) for name in self.files)
        parts = {
            "the history and dashboard settings": HISTORY in self.files,
            f"{fittings} fitting{'s' * (fittings != 1)}": True,
            "the configuration file": CONFIG in self.files,
        }
        return ", ".join(part for part, held in parts.items() if held)


def write_backup(target: Path, state_dir: Path, config: Path | None) -> Contents:
    """Only its owner can read it, since a configuration may hold passwords."""
    files = {f"{store.FOLDER}/{path.name}": path for path in store.fitting_files(state_dir)}
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        # A room may have been calibrated before any monitor ran.
        if not files or (state_dir / history.FOLDER).exists():
            files[HISTORY] = Path(scratch, HISTORY)
            snapshot(state_dir, files[HISTORY])
        if config:
            files[CONFIG] = config
        contents = Contents(FORMAT, VERSION, clock.stamp(), list(files))
        with (
            replacing(target, mode=0o600) as draft,
            zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
        ):
            archive.writestr(CONTENTS, msgspec.json.encode(contents))
            for name, path in files.items():
                archive.write(path, name)
    return contents


def is_replaceable(path: Path) -> bool:
    """Whether the file is empty or an earlier backup, so that writing over it loses nothing."""
    with suppress(DataError), _opened(path):
        return True
    return not path.stat().st_size


def read_config_file(source: Path) -> bytes | None:
    """The configuration in a backup that is whole, if it holds one."""
    with _opened(source) as (archive, contents):
        if damaged := archive.testzip():
            raise ValueError(f"{damaged} fails its checksum")
        return archive.read(CONFIG) if CONFIG in contents.files else None


def unpack_backup(source: Path, folder: Path) -> Contents:
    """Lay it out in ``folder`` as in a state directory, if its history can be used."""
    with _opened(source) as (archive, contents):
        archive.extractall(folder, contents.files)
    if HISTORY in contents.files:
        install_snapshot(folder / HISTORY, folder / history.FOLDER)
    return contents


@contextmanager
def _opened(source: Path) -> Iterator[tuple[zipfile.ZipFile, Contents]]:
    try:
        with zipfile.ZipFile(source) as archive:
            document = msgspec.json.decode(archive.read(CONTENTS))
            if document["format"] > FORMAT:
                raise DataError(f"{source} was made by a later release: upgrade escalation-monitor")
            contents = msgspec.convert(document, Contents)
            if not contents.files or not all(map(_MEMBER.fullmatch, contents.files)):
                raise ValueError("it does not list a backup's files")
            yield archive, contents
    except (EscalationError, OSError):
        raise
    except Exception as error:  # One wrong byte can raise almost anything in zipfile and zlib.
        raise DataError(f"{source} is damaged, or is not a backup: {error}") from error
