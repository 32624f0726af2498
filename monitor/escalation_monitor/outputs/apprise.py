"""Chat, e-mail and push, through any service that Apprise knows."""

import copy
import json
import logging
from typing import Any

import apprise
from apprise import NotifyType
from apprise.plugins import url_to_dict

from escalation_monitor.config.settings import ContactSettings
from escalation_monitor.errors import ConfigError
from escalation_monitor.messages import News
from escalation_monitor.outputs import transport
from escalation_monitor.outputs.queue import DeliveryError
from escalation_monitor.outputs.wording import Wording, Words

URGENT = {
    "NotifyBark": ("level", "timeSensitive"),
    "NotifyGotify": ("priority", "emergency"),
    "NotifyJoin": ("priority", "emergency"),
    "NotifyLametric": ("priority", "critical"),
    "NotifyNtfy": ("priority", "max"),
    "NotifyOpsgenie": ("priority", "emergency"),
    "NotifyPagerTree": ("urgency", "critical"),
    "NotifyProwl": ("priority", "emergency"),
    # Its "emergency" would go on ringing after someone else had taken the alert.
    "NotifyPushover": ("priority", "high"),
}
"""The option that gets a message past a phone's silence, by service."""

# Without the masks, a phone would fetch Apprise's icon from github.com.
_ASSET = apprise.AppriseAsset(
    app_id="Escalation Monitor",
    app_desc="Escalation Monitor",
    image_url_mask="",
    image_url_logo="",
    image_path_mask="",
    # With either, it would send from its own few threads, for which an alert might have to wait.
    async_mode=False,
    service_timeout=0,
)
# Its log lines quote addresses, which hold tokens.
_LOG = logging.getLogger("apprise")
_LOG.setLevel(logging.WARNING)
_LOG.addFilter(lambda _: False)

Address = dict[str, Any]
"""A URL as Apprise has parsed it."""


def outputs(name: str, settings: ContactSettings, wording: Wording) -> list["Apprise"]:
    """One for each target, as Apprise would send to all of them again when one fails."""
    address = url_to_dict(settings.url.strip())  # type: ignore[no-untyped-call]
    whole, complaints = _open_noting(address) if address else (None, set())
    if not address or whole is None:
        raise ConfigError(
            "url is not an address that Apprise knows, such as ntfys://HOST/TOPIC; "
            "see https://github.com/caronc/apprise"
        )
    if type(whole).__name__ == "NotifyNtfy" and not whole.topics and not complaints:
        raise ConfigError("url needs a topic, as in ntfys://HOST/TOPIC")
    listed = address["targets"] if isinstance(address.get("targets"), list) else []
    targets = [each for text in listed for each in str(text).split(",")]
    for n in range(len(targets) if complaints else 0):
        _, others = _open_noting(address | {"targets": targets[:n] + targets[n + 1 :]})
        if complaints - others:
            raise ConfigError(
                f"url: {whole.service_name} cannot take target {n + 1} (the topic, number or "
                "address after the host), so nothing would be sent to it; check its characters"
            )
    parts = [address | {"targets": [each]} for each in dict.fromkeys(targets)]
    # Some services take all their targets in one request, or the first as something else.
    if not 1 < len(parts) == len(whole) or any(_open(each) is None for each in parts):
        return [Apprise(name, name, address, wording)]
    return [Apprise(f"{name} #{n}", name, each, wording) for n, each in enumerate(parts, 1)]


class Apprise:
    hears_ends = False  # A phone should not buzz to say that there is nothing more to do.

    def __init__(self, name: str, contact: str, address: Address, wording: Wording) -> None:
        self.name, self._contact, self._address, self._wording = name, contact, address, wording
        self._idle = [_open(address)]
        """Kept for the next message, since some services log in and limit how often."""
        self._kind = type(self._idle[0]).__name__

    def send(self, message: News) -> None:
        words = self._wording.of(message, self._contact)
        link = f"\nAnswer it: {self._wording.links.url(words.key)}" if words.key else ""
        # What the user wrote in the URL wins.
        options = {k: v for k, v in self._options(words).items() if not self._address.get(k)}
        with transport.attempt() as attempt:
            service = self._service(options)
            sent = apprise.Apprise(service, asset=_ASSET).notify(
                words.text + link,
                title=words.title,
                notify_type=_tone(message, words),
                body_format=apprise.NotifyFormat.TEXT,
            )
            if not options:
                self._idle.append(service)
            if not sent:
                raise DeliveryError(
                    attempt.trouble or "the service cannot be reached, or refused the message"
                )

    def _service(self, options: Address) -> Any:
        try:
            return _open(self._address | options) if options else self._idle.pop()
        except IndexError:
            return _open(self._address)

    def _options(self, words: Words) -> Address:
        options = dict([URGENT[self._kind]]) if words.urgent and self._kind in URGENT else {}
        if words.key and self._kind == "NotifyNtfy":
            links = self._wording.links
            button = {"action": "http", "label": "Acknowledge", "clear": True, "method": "POST"}
            button["url"] = links.acknowledge_url()
            button["headers"] = {"Authorization": f"Bearer {words.key}"}
            options |= {"click": links.url(words.key), "actions": json.dumps([button])}
        return options


def _tone(message: News, words: Words) -> NotifyType:
    """Chat services take a colour from this, and some pagers their severity."""
    if getattr(message, "test", False) or message.event in ("recovered", "acknowledged"):
        return NotifyType.INFO
    return NotifyType.FAILURE if words.urgent else NotifyType.WARNING


def _open(address: Address) -> Any:
    service = apprise.Apprise.instantiate(copy.deepcopy(address), _ASSET)
    if service is not None:
        # It would wait up to 5.5 s after each message, though the next be an alert.
        service.throttle = lambda *_, **__: None  # type: ignore[method-assign]
    return service


def _open_noting(address: Address) -> tuple[Any, set[str]]:
    """Apprise drops a target that it does not like, and says so only in its log."""
    complaints: set[str] = set()

    def note(record: logging.LogRecord) -> bool:
        complaints.add(record.getMessage())
        return False

    _LOG.filters.insert(0, note)
    try:
        return _open(address), complaints
    finally:
        _LOG.removeFilter(note)
