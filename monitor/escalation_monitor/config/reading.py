"""Reads the TOML file into settings, with errors that name the key and suggest the fix."""

import difflib
import os
import re
import tomllib
from pathlib import Path
from typing import Any, get_args, get_origin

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
        return _convert(table, path.parent)
    except tomllib.TOMLDecodeError as error:
        advice = 'write key = "text", with / rather than \\ in paths, and # before a remark'
        raise ConfigError(f"{path}: not TOML: {error}; {advice}") from error
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from error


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


def _convert(table: dict[str, Any], folder: Path) -> Config:
    seen: dict[str, Any] = {}
    table = _tidy(table, inspect.type_info(Config), "", folder, seen)
    try:
        return msgspec.convert(table, Config, strict=False, dec_hook=_read_schedule)
    except msgspec.ValidationError as error:
        raise ConfigError(_explain(str(error), seen)) from None


def _tidy(value: Any, kind: inspect.Type, key: str, folder: Path, seen: dict[str, Any]) -> Any:
    """A value as msgspec wants it: spelt in one way, and with secrets and files looked up.

    ``seen`` gathers each key's type and value as typed, for an error to quote.
    """
    seen[key] = (kind, value)
    kind, hints = _unwrap(kind)
    if isinstance(kind, inspect.StructType) and isinstance(value, dict):
        fields = {field.name: field.type for field in kind.fields if _is_key(field)}
        prefix, table = f"{key}." if key else "", {}
        for spelling, each in value.items():
            name = spelling.strip().lower().replace("-", "_")
            if name not in fields:
                raise ConfigError(f"unknown key {prefix + spelling!r}; {_suggest(name, [*fields])}")
            if name in table:
                raise ConfigError(f"{prefix}{name} is given twice; remove one")
            table[name] = _tidy(each, fields[name], prefix + name, folder, seen)
        return table
    if isinstance(kind, inspect.ListType):
        items = enumerate(value if isinstance(value, list) else [value], 1)
        return [_tidy(each, kind.item_type, f"{key}[{n}]", folder, seen) for n, each in items]
    if not isinstance(value, str):
        return value
    if isinstance(kind, inspect.LiteralType | inspect.BoolType):
        return value.strip().lower()
    try:
        if "secret" in hints:
            return reveal(value, folder)
        return str(_locate(value, folder)) if "file" in hints else value
    except ConfigError as error:
        raise ConfigError(f"{key}: {error}") from error


def _is_key(field: inspect.Field) -> bool:
    return "no key" not in _unwrap(field.type)[1]


def _read_schedule(_: type, value: Any) -> Schedule:
    texts = value if isinstance(value, list) else [value]
    if not all(isinstance(each, str) for each in texts):
        raise ValueError(f"needs text in quotes; {FORM}")
    try:
        return Schedule.parse(texts)
    except ConfigError as error:
        raise ValueError(error) from None  # The kind of error to which msgspec adds the key.


def _explain(error: str, seen: dict[str, Any]) -> str:
    """Turn msgspec's "Expected `int` <= 5 - at `$.source[0].sensitivity`" into advice."""
    complaint, _, path = error.removesuffix("`").rpartition(" - at `$.")
    key = re.sub(r"\d+(?=\])", lambda index: str(int(index[0]) + 1), path)
    (kind, hints), value = _unwrap(seen[key][0]), seen[key][1]
    if isinstance(kind, inspect.CustomType):
        return f"{key}: {complaint}"
    if isinstance(kind, inspect.StructType) and isinstance(value, dict):
        field = next(each for each in kind.fields if f"`{each.name}`" in complaint)
        example = _describe(field.type) if isinstance(field.type, inspect.LiteralType) else '"..."'
        return f"{key}.{field.name} is missing; add {field.name} = {example}"
    if isinstance(kind, inspect.StructType):
        name = key.partition("[")[0]
        heading = f"[{name}]" if name == key else f"[[{name}]]"
        return f"{key} must be a table: write {heading} on a line, then its keys"
    given = "" if "secret" in hints or isinstance(value, dict | list) else f", not {value!r}"
    return f"{key} must be {hints.get('description') or _describe(kind)}{given}"


def _unwrap(kind: inspect.Type) -> tuple[inspect.Type, dict[str, Any]]:
    """The bare type, and what its annotation says of it."""
    if isinstance(kind, inspect.UnionType):
        kind = kind.types[0]  # TOML cannot spell the None.
    if isinstance(kind, inspect.Metadata):
        return kind.type, (kind.extra or {}) | (kind.extra_json_schema or {})
    return kind, {}


def _suggest(name: str, known: list[str]) -> str:
    if close := difflib.get_close_matches(name, known, n=1, cutoff=0.7):
        return f"did you mean {close[0]}?"
    if name in Config.__struct_fields__:
        return "move it to the top of the file, above the first [table]"
    headings = []
    for table in msgspec.structs.fields(Config):
        for struct in get_args(table.type)[:1] or [table.type]:
            if name in getattr(struct, "__struct_fields__", ()):
                many = get_origin(table.type) is list
                headings.append(f"[[{table.name}]]" if many else f"[{table.name}]")
    if headings:
        return f"it belongs under {' or '.join(headings)}"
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
