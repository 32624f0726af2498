"""Chat, e-mail and push, through any service that Apprise knows."""

import logging

import apprise

from escalation_monitor.config.settings import ContactSettings
from escalation_monitor.errors import ConfigError
from escalation_monitor.messages import Alert, News
from escalation_monitor.outputs.courier import DeliveryError, contact_wants, headline

# Its log lines quote addresses, which hold tokens.
logging.getLogger("apprise").disabled = True


class Apprise:
    def __init__(self, settings: ContactSettings, number: int) -> None:
        self.name = settings.name or f"apprise {number}"
        self._settings = settings
        self._service = apprise.Apprise()
        if not self._service.add(settings.url):
            raise ConfigError(
                f"apprise[{number}].url is not an address that Apprise knows, such as "
                "ntfys://HOST/TOPIC; see https://github.com/caronc/apprise"
            )

    def wants(self, message: News) -> bool:
        """A phone should not buzz to say that there is nothing more to do."""
        return message.event != "end" and contact_wants(self._settings, message)

    def send(self, message: News) -> None:
        test = isinstance(message, Alert) and message.test
        calm = test or message.event == "recovered"
        if not self._service.notify(
            headline(message),
            title="Escalation Monitor" + (": TEST" if test else ""),
            notify_type=apprise.NotifyType.INFO if calm else apprise.NotifyType.WARNING,
            body_format=apprise.NotifyFormat.TEXT,
        ):
            raise DeliveryError("the service cannot be reached, or refused the message")
