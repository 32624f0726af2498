"""The options that commands share, put together with the file and the environment."""

import argparse
import os
from collections import Counter
from pathlib import Path

import platformdirs

from escalation_monitor import sources
from escalation_monitor.config.reading import read_config, reveal
from escalation_monitor.config.settings import Config, SourceSettings
from escalation_monitor.detection.model import SHIPPED
from escalation_monitor.errors import ConfigError
from escalation_monitor.messages import NAME_CHARS


def add_options(parser: argparse.ArgumentParser, *names: str) -> None:
    """Add --config and --state-dir, and those of source, model, host and port that are named."""
    parser.add_argument("--config", type=Path, metavar="FILE", help="the TOML configuration")
    parser.add_argument("--state-dir", metavar="DIR", help="holds the history and the fittings")
    if "source" in names:
        parser.add_argument(
            "--source",
            action="append",
            help="a microphone's name, a file, rtsp://..., - for raw PCM on standard input, or "
            "a configured source's name (default: all configured, or the default microphone)",
        )
    if "model" in names:
        parser.add_argument("--model", metavar="NAME_OR_DIR", help="default, compare, open, ...")
    if "host" in names:
        parser.add_argument("--host", help="the address to serve on (default: 127.0.0.1)")
    if "port" in names:
        parser.add_argument("--port", type=int, help="default: 8765; 0 takes any free port")


def load_config(options: argparse.Namespace, *, hub: bool = False) -> Config:
    """Settings in which the state directory and each source's name and model are filled in."""
    given = {name: value for name, value in vars(options).items() if value is not None}
    config = Config()
    if path := given.get("config"):
        config = read_config(path)
        _anchor(config, path.parent)
    _name_sources(config.source)
    if "source" in given:
        known = {source.name: source for source in config.source}
        config.source = [known.get(text) or _typed_source(text) for text in given["source"]]
        config.left_out = [name for name in known if name not in given["source"]]
    config.source = config.source or [SourceSettings()]
    _name_sources(config.source)

    config.model = given.get("model", config.model)
    for source in config.source:
        source.model = given.get("model") or source.model or config.model
    config.state_dir = given.get("state_dir") or config.state_dir or _default_state_dir(hub)
    server = config.server
    server.host, server.port = given.get("host", server.host), given.get("port", server.port)
    if not 0 <= server.port <= 65_535:
        raise ConfigError(f"--port must be from 0 to 65535, not {server.port}")
    server.view_token = server.view_token or ambient_token("view")
    server.operate_token = server.operate_token or ambient_token("operate")
    return config


def ambient_token(role: str) -> str:
    """The role's token from the environment or from systemd's credentials, if there is one."""
    credentials = os.environ.get("CREDENTIALS_DIRECTORY")
    if credentials and Path(credentials, f"{role}-token").exists():
        return reveal(f"credential:{role}-token", Path())
    return os.environ.get(f"ESCALATION_{role.upper()}_TOKEN", "")


def _default_state_dir(hub: bool) -> str:
    name = "escalation-hub" if hub else "escalation-monitor"
    return os.environ.get("STATE_DIRECTORY") or platformdirs.user_state_dir(name)


def _anchor(config: Config, folder: Path) -> None:
    """Make the file's paths relative to itself, so they mean the same from anywhere."""

    def beside(name: str) -> str:
        return str(folder.absolute() / os.path.expanduser(name))  # noqa: PTH111

    config.state_dir = config.state_dir and beside(config.state_dir)
    for source in config.source:
        if sources.is_path(source.input, folder):
            source.input = beside(source.input)
    owners: list[Config | SourceSettings] = [config, *config.source]
    for owner in owners:
        if owner.model.lower() in SHIPPED:
            owner.model = owner.model.lower()
        elif owner.model and ("/" in owner.model or os.path.isdir(beside(owner.model))):  # noqa: PTH112
            owner.model = beside(owner.model)


def _typed_source(text: str) -> SourceSettings:
    if "://" in text and "@" in text:
        raise ConfigError(
            "--source: a password here shows in the process list; put the address in the "
            "configuration file, or in a variable and give --source env:VARIABLE"
        )
    return SourceSettings(input=reveal(text, Path()))


def _name_sources(rooms: list[SourceSettings]) -> None:
    taken = Counter(room.name for room in rooms if room.name)
    for name, count in taken.items():
        if count > 1:
            raise ConfigError(f"{count} sources are called {name!r}; give each its own name")
    for room in rooms:
        if not room.name:
            label = sources.kind_of(room.input).label(room.input)
            stem = "".join(filter(str.isprintable, label))[: NAME_CHARS - 8] or "source"
            stem += f" {room.channel}" if room.channel else ""
            room.name, count = stem, 1
            while room.name in taken:
                count += 1
                room.name = f"{stem} ({count})"
            taken[room.name] = 1
