"""POSTs each message as JSON, signed as the Standard Webhooks specification describes."""

import base64
import hashlib
import hmac
import time
from urllib.parse import urlsplit

import msgspec
import requests

from escalation_monitor.config.settings import WebhookSettings
from escalation_monitor.errors import ConfigError
from escalation_monitor.messages import News
from escalation_monitor.outputs import transport
from escalation_monitor.outputs.queue import DeliveryError, Rejected
from escalation_monitor.outputs.wording import Wording

# These blame the message. Any other answer may change when the receiver is mended.
REJECTIONS = (400, 409, 413, 415, 422)


def outputs(name: str, settings: WebhookSettings, wording: Wording) -> list["Webhook"]:
    return [Webhook(name, settings, wording)]


class Webhook:
    hears_ends = True

    def __init__(self, name: str, settings: WebhookSettings, wording: Wording) -> None:
        self.name, self._url, self._wording = name, settings.url.strip(), wording
        try:
            address = urlsplit(requests.Request("POST", self._url).prepare().url or "")
            if address.scheme not in ("http", "https"):
                raise ValueError
            (address.hostname or "").encode("idna")
        except ValueError:
            raise ConfigError("url must look like https://HOST/PATH") from None
        self._key = settings.secret.encode()
        if settings.secret.startswith("whsec_"):
            try:
                self._key = base64.b64decode(settings.secret.removeprefix("whsec_") + "==")
            except ValueError:
                raise ConfigError("secret needs base64 after whsec_") from None

    def send(self, message: News) -> None:
        words = self._wording.of(message, self.name)
        link = {"link": self._wording.links.url(words.key)} if words.key else {}
        body = msgspec.json.encode(msgspec.to_builtins(message) | {"text": words.text} | link)
        identity = hashlib.sha256(msgspec.json.encode(message)).hexdigest()[:32]
        now = int(time.time())
        headers = {"Content-Type": "application/json"}
        headers |= {"webhook-id": identity, "webhook-timestamp": str(now)}
        if self._key:
            digest = hmac.digest(self._key, f"{identity}.{now}.".encode() + body, "sha256")
            headers["webhook-signature"] = f"v1,{base64.b64encode(digest).decode()}"
        with transport.attempt() as attempt:
            answer = requests.post(
                self._url,
                body,
                headers=headers,
                timeout=2 * transport.LIMIT_S,  # The attempt's own limit comes first.
                allow_redirects=False,
                stream=True,
            )
            if attempt.trouble:
                error = Rejected if answer.status_code in REJECTIONS else DeliveryError
                raise error(attempt.trouble)
