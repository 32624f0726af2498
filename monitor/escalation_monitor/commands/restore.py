"""``escalation-monitor restore``"""

import argparse
import os
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from escalation_monitor.commands.archive import CONFIG, FOLDERS, read_config_file, unpack_backup
from escalation_monitor.commands.options import add_options, load_config
from escalation_monitor.common import clock
from escalation_monitor.common.files import replacing
from escalation_monitor.history.lock import sole_use


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="made by backup")
    add_options(parser)
    parser.add_argument("--hub", action="store_true", help="a hub's default state directory")


def main(options: argparse.Namespace) -> int:
    saved_config = read_config_file(options.file)
    if saved_config is not None and options.config and not options.config.exists():
        _write_private(options.config, saved_config)
        print(f"Restored the configuration as {options.config}")
    state_dir = Path(load_config(options, hub=options.hub).state_dir)
    with sole_use(state_dir, "stop it first"), tempfile.TemporaryDirectory(dir=state_dir) as name:
        unpacked = Path(name)
        contents = unpack_backup(options.file, unpacked)
        _hand_over([state_dir / "lock", *unpacked.rglob("*")], state_dir)
        aside = _swap(unpacked, state_dir)
    print(f"Restored {state_dir} from the backup of {clock.local(contents.made)}")
    if aside:
        print(f"What was there is in {aside}; delete that once you are sure")
    if saved_config is not None and (
        not options.config or options.config.read_bytes() != saved_config
    ):
        copy = state_dir / f"restored-{CONFIG}"
        _write_private(copy, saved_config)
        print(f"Your configuration is unchanged; the one in the backup is {copy}")
    return 0


def _swap(unpacked: Path, state_dir: Path) -> Path | None:
    """All of it or none. Gives the folder that holds what was there, if anything was."""
    aside, moves = None, []
    if present := [name for name in FOLDERS if (state_dir / name).exists()]:
        prefix = time.strftime("before-restore-%Y-%m-%d-")
        aside = Path(tempfile.mkdtemp(prefix=prefix, dir=state_dir))
        moves = [(state_dir / name, aside / name) for name in present]
    moves += [(unpacked / name, state_dir / name) for name in FOLDERS if (unpacked / name).exists()]
    with ExitStack() as undo:
        for old, new in moves:
            old.rename(new)
            undo.callback(new.rename, old)
        undo.pop_all()
    return aside


def _hand_over(paths: list[Path], state_dir: Path) -> None:
    """Restored with sudo, the files must still belong to the user that the monitor runs as."""
    if sys.platform != "win32" and os.geteuid() == 0:
        owner = state_dir.stat()
        for path in paths:
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def _write_private(path: Path, text: bytes) -> None:
    with replacing(path, mode=0o600) as draft:
        draft.write_bytes(text)
