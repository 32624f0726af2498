"""Who may connect, and as what."""

import hmac
import ipaddress
import socket
import ssl
from urllib.parse import urlsplit

from websockets.datastructures import Headers

from escalation_monitor.config.settings import ServerSettings
from escalation_monitor.errors import ConfigError

TOKEN_CHARS = 16
MAKE_TOKEN = 'python3 -c "import secrets; print(secrets.token_urlsafe())"'
PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Real-IP")


def verify(settings: ServerSettings) -> None:
    tokens = {"view_token": settings.view_token, "operate_token": settings.operate_token}
    for key, token in tokens.items():
        if token and not (len(token) >= TOKEN_CHARS and all("!" <= each <= "~" for each in token)):
            raise ConfigError(
                f"server.{key} needs {TOKEN_CHARS} or more ASCII characters, without spaces; "
                f"make one with: {MAKE_TOKEN}"
            )
    if settings.view_token and settings.view_token == settings.operate_token:
        raise ConfigError("server.view_token is the same as operate_token; make them differ")
    if not any(tokens.values()) and (settings.hosts or not _is_loopback(settings.host)):
        raise ConfigError(
            f"other machines can reach {', '.join(settings.hosts) or settings.host}, so a token is "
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


def role_of(token: str, settings: ServerSettings) -> str | None:
    roles = {"operate": settings.operate_token, "view": settings.view_token}
    if not any(roles.values()):
        return "operate"
    for role, expected in roles.items():
        if expected and hmac.compare_digest(token.encode(errors="replace"), expected.encode()):
            return role
    return None


def bearer(headers: Headers) -> str:
    scheme, _, token = _header(headers, "Authorization").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def refusal(headers: Headers, settings: ServerSettings) -> str | None:
    """Why a request looks like another web site's doing, or None if it does not.

    Any page in a browser can reach a loopback port, directly or by pointing its own name at it.
    """
    host = _authority(f"http://{_header(headers, 'Host')}")
    name = urlsplit(f"//{host}").hostname or ""
    named = [each.lower() for each in settings.hosts]
    if _is_loopback(settings.host):
        ours = _is_loopback(name)
    else:
        machine = socket.gethostname().lower()
        ours = name in ("localhost", settings.host, machine, f"{machine}.local") or _is_ip(name)
    if not ours and name not in named:
        return "This host name is not known here. Add it to server.hosts."
    if role_of("", settings) and any(each in headers for each in PROXY_HEADERS):
        return "Behind a proxy a token is needed. Set server.operate_token."
    if "Origin" in headers:
        origin = _authority(_header(headers, "Origin"))
        if origin not in (host, *named, *map(_authority, settings.origins)):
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
