"""The connection to an MQTT broker. It retries for ever, the first time too, and never blocks."""

import asyncio
import secrets
import ssl
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import msgspec
from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from escalation_monitor.config.settings import MqttSettings
from escalation_monitor.errors import ConfigError
from escalation_monitor.incidents.problems import Problems
from escalation_monitor.outputs.queue import DeliveryError

KEEPALIVE_S = 5
RETRY_S = 4
CONFIRM_S = 10
WAITING = 1_000
MESSAGE_BYTES = 2_000_000
REFUSED = (
    "the broker refuses this user's messages; check its ACL, and that device is the user's name"
)


def verify(settings: MqttSettings) -> None:
    if "/" in settings.host or settings.host.count(":") == 1:
        raise ConfigError(
            "mqtt.host must be a bare name or address; port and tls have their own keys"
        )
    try:
        settings.host.encode("idna")
    except UnicodeError:
        raise ConfigError(
            f"mqtt.host {settings.host!r} is not a host name: a part is empty or too long"
        ) from None
    if settings.password and not settings.username:
        raise ConfigError('mqtt.password needs a user; add username = "..."')
    _tls_context(settings)


def _tls_context(settings: MqttSettings) -> ssl.SSLContext | None:
    if not (settings.tls or settings.ca_file or settings.cert_file or settings.key_file):
        return None
    try:
        context = ssl.create_default_context(cafile=settings.ca_file or None)
        # From Python 3.13 on this would refuse an authority made by Mosquitto's own recipe.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if settings.cert_file or settings.key_file:
            context.load_cert_chain(settings.cert_file, settings.key_file or None, password="")
    except OSError as error:
        raise ConfigError(
            "mqtt.ca_file, cert_file and key_file must be readable PEM files"
        ) from error
    return context


class Broker:
    """Calls back on the event loop, and shows its trouble as the problem ``broker``."""

    def __init__(
        self,
        settings: MqttSettings,
        problems: Problems,
        *,
        subscriptions: Sequence[str],
        on_message: Callable[[str, bytes], None],
        on_connect: Callable[[], None] = lambda: None,
        availability: str | None = None,
    ) -> None:
        self._problems, self._availability = problems, availability
        self._subscriptions = [*subscriptions, *filter(None, [availability])]
        self._on_message, self._on_connect = on_message, on_connect
        self._loop = asyncio.get_running_loop()
        self._room_in_loop = threading.Semaphore(WAITING)
        self._refused: set[int] = set()
        self._turned_away = self._closing = False
        # Random, so that two devices given one name are reported and do not evict each other.
        identity = f"escalation{secrets.token_hex(6)}"
        self._client = client = Client(CallbackAPIVersion.VERSION2, identity, protocol=MQTTv5)
        client.on_connect, client.on_connect_fail = self._connected, self._unreachable
        client.on_disconnect, client.on_publish = self._disconnected, self._confirmed
        client.on_message = self._received
        client.reconnect_delay_set(1, RETRY_S)
        client.max_queued_messages_set(WAITING)
        if settings.username:
            client.username_pw_set(settings.username, settings.password or None)
        if context := _tls_context(settings):
            client.tls_set_context(context)
        if availability:
            client.will_set(availability, "offline", qos=1, retain=True)
        port = settings.port or (8883 if context else 1883)
        self._place = f"{settings.host} port {port}"
        problems.set("broker", f"connecting to {self._place}")
        limits = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        limits.MaximumPacketSize = MESSAGE_BYTES
        client.connect_async(settings.host, port, KEEPALIVE_S, clean_start=True, properties=limits)
        client.loop_start()

    @property
    def connected(self) -> bool:
        return self._client.is_connected()

    def publish(self, topic: str, payload: object, *, retain: bool = False) -> None:
        """Send if connected, and forget. Anything but bytes goes as JSON."""
        if self.connected:
            content = payload if isinstance(payload, bytes) else msgspec.json.encode(payload)
            self._client.publish(topic, content, retain=retain)

    def deliver(self, topic: str, payload: object) -> None:
        """Send, and wait for the broker to confirm. Not for the event loop's thread."""
        if not self.connected:
            raise DeliveryError("the broker is not connected")
        with suppress(RuntimeError, ValueError):
            sent = self._client.publish(topic, msgspec.json.encode(payload), qos=1)
            sent.wait_for_publish(CONFIRM_S)
            if sent.mid in self._refused:
                self._refused.discard(sent.mid)
                raise DeliveryError(REFUSED)
            if sent.is_published():
                self._report("")
                return
        raise DeliveryError("the broker did not confirm the message")

    async def close(self) -> None:
        self._closing = True
        if self.connected:
            # This reason has the broker publish the will, as it would after a crash.
            self._client.disconnect(
                ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message")
            )
            await asyncio.sleep(0.1)

    def _report(self, reason: str) -> None:
        self._loop.call_soon_threadsafe(self._problems.set, "broker", reason)

    def _connected(self, client: Client, _: Any, __: Any, reason: ReasonCode, ___: Any) -> None:
        self._turned_away = reason.is_failure
        if reason.is_failure:
            self._report(f"{self._place} refuses the connection: {reason}; check the credentials")
            return
        self._report("")
        client.subscribe([(topic, 1) for topic in self._subscriptions])
        self._appear()

    def _appear(self) -> None:
        if self._availability:
            self._client.publish(self._availability, "online", qos=1, retain=True)
        self._loop.call_soon_threadsafe(self._on_connect)

    def _unreachable(self, *_: Any) -> None:
        # Paho calls this from inside its own handler, which is the only way to learn the cause.
        error = sys.exception()
        if isinstance(error, ssl.SSLCertVerificationError):
            cause = f"its certificate is not trusted: {error.verify_message}"
        else:
            cause = getattr(error, "strerror", None) or "no answer"
        self._report(f"cannot reach {self._place}: {cause}")

    def _disconnected(self, *_: Any) -> None:
        if not self._turned_away:
            self._report(f"lost the connection to {self._place}")

    def _confirmed(self, _: Client, __: Any, mid: int, reason: ReasonCode, ___: Any) -> None:
        if reason.is_failure:
            self._refused.add(mid)
            self._report(REFUSED)
        else:
            self._refused.discard(mid)

    def _received(self, _: Client, __: Any, message: MQTTMessage) -> None:
        # What the broker has kept is old news, and an old command must not be obeyed again.
        if message.retain:
            return
        if message.topic != self._availability:
            self._room_in_loop.acquire()
            self._loop.call_soon_threadsafe(self._dispatch, message.topic, bytes(message.payload))
        elif message.payload == b"offline" and not self._closing:
            self._appear()  # The broker has only now given up on an earlier connection.

    def _dispatch(self, topic: str, payload: bytes) -> None:
        self._room_in_loop.release()
        self._on_message(topic, payload)
