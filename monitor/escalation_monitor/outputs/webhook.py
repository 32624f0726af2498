"""POSTs each message as JSON, signed as the Standard Webhooks specification describes."""

import base64
import hashlib
import hmac
import time

import msgspec
import requests

from escalation_monitor.config.settings import WebhookSettings
from escalation_monitor.errors import ConfigError
from escalation_monitor.messages import News
from escalation_monitor.outputs.courier import DeliveryError, Rejected, contact_wants, headline

TIMEOUT_S = 10
# These blame the message. Any other answer may change when the receiver is mended.
REJECTIONS = (400, 409, 413, 415, 422)


class Webhook:
    def __init__(self, settings: WebhookSettings, number: int) -> None:
        self.name = settings.name or f"webhook {number}"
        self._settings = settings
        try:
            if not settings.url.lower().startswith(("http://", "https://")):
                raise ValueError
            requests.Request("POST", settings.url).prepare()
        except ValueError:
            raise ConfigError(f"webhook[{number}].url must look like https://HOST/PATH") from None
        self._key = settings.secret.encode()
        if settings.secret.startswith("whsec_"):
            try:
                self._key = base64.b64decode(settings.secret.removeprefix("whsec_") + "==")
            except ValueError:
                raise ConfigError(f"webhook[{number}].secret needs base64 after whsec_") from None

    def wants(self, message: News) -> bool:
        return contact_wants(self._settings, message)

    def send(self, message: News) -> None:
        body = msgspec.json.encode(msgspec.to_builtins(message) | {"text": headline(message)})
        identity, now = (
            hashlib.sha256(msgspec.json.encode(message)).hexdigest()[:32],
            int(time.time()),
        )
        headers = {"Content-Type": "application/json"}
        headers |= {"webhook-id": identity, "webhook-timestamp": str(now)}
        if self._key:
            digest = hmac.digest(self._key, f"{identity}.{now}.".encode() + body, "sha256")
            headers["webhook-signature"] = f"v1,{base64.b64encode(digest).decode()}"
        try:
            with requests.post(
                self._settings.url,
                body,
                headers=headers,
                timeout=TIMEOUT_S,
                allow_redirects=False,
                stream=True,  # The answer's body is never read, however long it is.
            ) as answer:
                status = answer.status_code
        except requests.exceptions.SSLError:
            raise DeliveryError("its certificate is not trusted") from None
        except requests.Timeout:
            raise DeliveryError(f"no answer in {TIMEOUT_S} s") from None
        except requests.RequestException:
            raise DeliveryError("cannot connect") from None
        if not 200 <= status < 300:
            raise (Rejected if status in REJECTIONS else DeliveryError)(
                f"it answered HTTP {status}"
            )
