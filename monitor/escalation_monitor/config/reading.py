"""Reads the TOML file into settings, with errors that name the key and suggest the fix."""

import difflib
import os
import tomllib
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from escalation_monitor.config.schedule import FORM, Schedule
from escalation_monitor.config.settings import Config
from escalation_monitor.errors import ConfigError

FILE_CHARS = 1_000_000


def read_config(path: Path) -> Config:
    """The file's settings, with secrets looked up. Keys may be in any case, with - for _."""
    try:
        # Text copied from a web page or an e-mail brings no-break spaces with it.
        table = tomllib.loads(_read_text(path).replace("\N{NO-BREAK SPACE}", " "))
        config: Config = _convert(table, Config, "", path.parent)
    except tomllib.TOMLDecodeError as error:
        advice = 'write key = "text", with / rather than \\ in paths, and # before a remark'
        raise ConfigError(f"{path}: not TOML: {error}; {advice}") from error
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from error
    return config


def reveal(secret: str, folder: Path) -> str:
    """Look up env:NAME, file:PATH or credential:NAME. Anything else stands for itself."""
    scheme, _, name = secret.partition(":")
    if scheme == "env":
        if not os.environ.get(name):
            raise ConfigError(f"the environment variable {name} is not set")
        return os.environ[name]
    if scheme in ("file", "credential"):
        path = _locate(name if scheme == "file" else secret, folder)
        if text := _read_text(path).strip():
            return text
        raise ConfigError(f"{path} is empty")
    return secret


def _locate(name: str, folder: Path) -> Path:
    if name.startswith("credential:"):
        if "CREDENTIALS_DIRECTORY" not in os.environ:
            raise ConfigError(f"{name} exists only under systemd, with LoadCredential= in the unit")
        folder, name = Path(os.environ["CREDENTIALS_DIRECTORY"]), name.partition(":")[2]
    path = folder / os.path.expanduser(name)  # noqa: PTH111, as Path's raises on ~unknown
    if not os.path.isfile(path):  # noqa: PTH113, as Path's raises on a long name
        raise ConfigError(f"there is no file {path}")
    return path


def _read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            content = file.read(FILE_CHARS + 1)
        if len(content) > FILE_CHARS:
            raise ConfigError(f"the file is over the limit of {FILE_CHARS:,} characters")
        return content
    except OSError as error:
        raise ConfigError(f"cannot read the file: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise ConfigError("the file is not UTF-8 text; save it as UTF-8") from error


def _convert(value: Any, annotation: Any, key: str, folder: Path) -> Any:
    if annotation is Schedule:
        texts = value if isinstance(value, list) else [value]
        try:
            return Schedule.parse(msgspec.convert(texts, list[str]))
        except msgspec.ValidationError as error:
            raise ConfigError(f"{key} must be text in quotes; {FORM}") from error
        except ConfigError as error:
            raise ConfigError(f"{key}: {error}") from error
    kind, hints = inspect.type_info(annotation), dict[str, Any]()
    if isinstance(kind, inspect.UnionType):
        kind = kind.types[0]  # TOML cannot spell the None.
    if isinstance(kind, inspect.Metadata):
        hints = (kind.extra or {}) | (kind.extra_json_schema or {})
        kind = kind.type

    if isinstance(kind, inspect.StructType):
        return _convert_table(value, kind.cls, key, folder)
    if isinstance(kind, inspect.ListType):
        items = enumerate(value if isinstance(value, list) else [value], 1)
        return [_convert(item, annotation.__args__[0], f"{key}[{n}]", folder) for n, item in items]
    if isinstance(value, str) and isinstance(kind, inspect.LiteralType | inspect.BoolType):
        value = value.strip().lower()
    try:
        value = msgspec.convert(value, annotation, strict=False)
        if "secret" in hints:
            return reveal(value, folder)
        return str(_locate(value, folder)) if "file" in hints else value
    except msgspec.ValidationError as error:
        given = "" if "secret" in hints or isinstance(value, dict | list) else f", not {value!r}"
        wanted = hints.get("description") or _describe(kind)
        raise ConfigError(f"{key} must be {wanted}{given}") from error
    except ConfigError as error:
        raise ConfigError(f"{key}: {error}") from error


def _convert_table(table: Any, struct: Any, key: str, folder: Path) -> Any:
    if not isinstance(table, dict):
        name = key.partition("[")[0]
        heading = f"[{name}]" if name == key else f"[[{name}]]"
        raise ConfigError(f"{key} must be a table: write {heading} on a line, then its keys")
    fields = {field.name: field for field in msgspec.structs.fields(struct)}
    prefix = f"{key}." if key else ""
    values = {}
    for spelling, value in table.items():
        name = spelling.strip().lower().replace("-", "_")
        if name not in fields:
            raise ConfigError(f"unknown key {prefix + spelling!r}; {_suggest(name, list(fields))}")
        if name in values:
            raise ConfigError(f"{prefix}{name} is given twice; remove one")
        values[name] = _convert(value, fields[name].type, prefix + name, folder)
    for name, field in fields.items():
        if field.required and name not in values:
            raise ConfigError(f'{prefix}{name} is missing; add {name} = "..."')
    return struct(**values)


def _suggest(name: str, known: list[str]) -> str:
    if close := difflib.get_close_matches(name, known, n=1, cutoff=0.7):
        return f"did you mean {close[0]}?"
    if name in Config.__struct_fields__:
        return "move it to the top of the file, above the first [table]"
    for table in msgspec.structs.fields(Config):
        if name in getattr(table.type, "__struct_fields__", ()):
            return f"it belongs under [{table.name}]"
    return f"the keys here are {', '.join(known)}"


def _describe(kind: inspect.Type) -> str:
    match kind:
        case inspect.IntType():
            return f"a whole number from {kind.ge} to {kind.le}"
        case inspect.FloatType():
            return f"a number from {kind.ge:g} to {kind.le:g}, without a unit"
        case inspect.LiteralType():
            return " or ".join(map(repr, kind.values))
        case inspect.BoolType():
            return "true or false"
    return "text in quotes"
