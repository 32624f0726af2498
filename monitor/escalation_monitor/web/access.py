"""Who may connect, and as what."""

import hmac
import ipaddress
import socket
import ssl
from collections import Counter
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from websockets.datastructures import Headers

from escalation_monitor.config.settings import Config, ServerSettings
from escalation_monitor.errors import ConfigError

TOKEN_CHARS = 16
MAKE_TOKEN = 'python3 -c "import secrets; print(secrets.token_urlsafe())"'
PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Real-IP")


class Caller(NamedTuple):
    """Whoever holds a token. Only a ``[[user]]`` has a name."""

    role: Literal["view", "operate"]
    name: str = ""


def _tokens(config: Config) -> list[tuple[str, str, Caller]]:
    """Each token that is set: what messages call it, its text, and who holds it."""
    shared = [
        ("server.view_token", config.server.view_token, Caller("view")),
        ("server.operate_token", config.server.operate_token, Caller("operate")),
    ]
    return [each for each in shared if each[1]] + [
        (f"the token of user {user.name!r}", user.token, Caller(user.role, user.name))
        for user in config.user
    ]


def _host_names(settings: ServerSettings) -> list[str]:
    """The names by which other machines know this one."""
    public = urlsplit(settings.public_url).hostname or "localhost"
    return [each.lower() for each in settings.hosts] + ([] if _is_loopback(public) else [public])


def verify(config: Config) -> None:
    settings, seen = config.server, dict[str, str]()
    for key, token, _ in _tokens(config):
        if len(token) < TOKEN_CHARS or not all("!" <= each <= "~" for each in token):
            raise ConfigError(
                f"{key} needs {TOKEN_CHARS} or more ASCII characters, without spaces; "
                f"make one with: {MAKE_TOKEN}"
            )
        if token in seen:
            raise ConfigError(f"{seen[token]} is the same as {key}; make them differ")
        seen[token] = key
    for name, count in Counter(user.name for user in config.user).items():
        if count > 1:
            raise ConfigError(f"{count} users are called {name!r}; give each their own name")
    names = _host_names(settings)
    if not seen and (names or not _is_loopback(settings.host)):
        raise ConfigError(
            f"other machines can reach {', '.join(names) or settings.host}, so a token is "
            f"needed: set server.operate_token or ESCALATION_OPERATE_TOKEN, made with: {MAKE_TOKEN}"
        )
    for origin in settings.origins:
        if not _authority(origin):
            raise ConfigError(f'server.origins needs the form "https://HOST", not {origin!r}')
    tls_context(settings)


def tls_context(settings: ServerSettings) -> ssl.SSLContext | None:
    if not settings.tls_cert and not settings.tls_key:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(settings.tls_cert, settings.tls_key or None, password="")
    except OSError as error:
        raise ConfigError(
            "server.tls_cert and tls_key must be a readable PEM certificate and its unencrypted key"
        ) from error
    return context


def identify(token: str, config: Config) -> Caller | None:
    if not (known := _tokens(config)):
        return Caller("operate")
    for _, expected, caller in known:
        if hmac.compare_digest(token.encode(errors="replace"), expected.encode()):
            return caller
    return None


def bearer(headers: Headers) -> str:
    scheme, _, token = _header(headers, "Authorization").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def refusal(headers: Headers, config: Config) -> str | None:
    """Why a request looks like another web site's doing, or None if it does not.

    Any page in a browser can reach a loopback port, directly or by pointing its own name at it.
    """
    settings = config.server
    host = _authority(f"http://{_header(headers, 'Host')}")
    name = urlsplit(f"//{host}").hostname or ""
    named = _host_names(settings)
    if _is_loopback(settings.host):
        ours = _is_loopback(name)
    else:
        machine = socket.gethostname().lower()
        ours = name in ("localhost", settings.host, machine, f"{machine}.local") or _is_ip(name)
    if not ours and name not in named:
        return "This host name is not known here. Add it to server.hosts."
    if identify("", config) and any(each in headers for each in PROXY_HEADERS):
        return "Behind a proxy a token is needed. Set server.operate_token."
    if "Origin" in headers:
        origin = _authority(_header(headers, "Origin"))
        allowed = filter(None, [*settings.origins, settings.public_url])
        if origin not in (host, *named, *map(_authority, allowed)):
            return "This origin is not known here. Add it to server.origins."
    return None


def _header(headers: Headers, name: str) -> str:
    values = headers.get_all(name)
    return values[0] if len(values) == 1 else ""


def _authority(url: str) -> str:
    try:
        return urlsplit(url).netloc.lower()
    except ValueError:
        return ""


def _is_ip(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _is_loopback(name: str) -> bool:
    return name == "localhost" or (_is_ip(name) and ipaddress.ip_address(name).is_loopback)
