"""A contact's outputs, without a monitor around them."""

from escalation_monitor.config.settings import Config, ContactSettings, WebhookSettings
from escalation_monitor.outputs.contacts import open_outputs
from escalation_monitor.outputs.links import Links
from escalation_monitor.outputs.wording import Wording
from support.news import alert

LINKS = Links(b"secret", "https://monitor.example")
TIME = "2027-01-01T00:00:00.000Z"
HIGH = alert(test=False, seq=1, time=TIME)


def outputs(kind, url, *, hub=False, links=None, **keys):
    settings = (WebhookSettings if kind == "webhook" else ContactSettings)(url=url, **keys)
    wording = Wording(links or Links(b""), hub=hub)
    (opened,) = open_outputs(Config(**{kind: [settings]}), wording).values()
    return opened


def send(kind, url, message=HIGH, **options):
    (output,) = outputs(kind, url, **options)
    output.send(message)
