"""Every key of the configuration file, with its type, range and default."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from escalation_monitor.config.schedule import ALWAYS, NEVER, Schedule
from escalation_monitor.messages import DEFAULT_SENSITIVITY, NAME_CHARS, Sensitivity

Name = Annotated[
    str,
    Meta(
        pattern=rf"\A[^\x00-\x1f\x7f-\x9f]{{1,{NAME_CHARS}}}\Z",
        description=f"one line of 1 to {NAME_CHARS} characters",
    ),
]
DeviceId = Annotated[
    str,
    Meta(
        pattern=rf"\A[A-Za-z0-9_-]{{1,{NAME_CHARS}}}\Z",
        description='letters, digits, "_" and "-", such as "ward-3"',
    ),
]
Prefix = Annotated[
    str, Meta(pattern=r"\A[\w-]+(/[\w-]+)*\Z", description='a topic such as "escalation"')
]
Rooms = Annotated[
    str,
    Meta(
        pattern=r"\A[^\x00-\x1f\x7f-\x9f]{1,200}\Z",
        description='a room\'s name or a pattern, such as "Lounge" or "ward-3/*"',
    ),
]
PublicUrl = Annotated[
    str,
    Meta(
        pattern=r"\A(?i:https?)://([\w.-]+|\[[\da-fA-F:.]+\])(:\d{1,5})?(/[\w.~%/-]*)?\Z",
        description='the address at which phones reach it, such as "https://monitor.example.org"',
    ),
]
Secret = Annotated[str, Meta(extra={"secret": True})]
"""Never printed. May be given as env:NAME, file:PATH or credential:NAME."""
File = Annotated[str, Meta(extra={"file": True})]
"""Must exist. Relative to the configuration file, or given as credential:NAME."""
Channel = Annotated[int, Meta(ge=1, le=64)]
Seconds = Annotated[float, Meta(ge=1, le=86_400)]


class SourceSettings(Struct, kw_only=True):
    name: Name = ""
    input: Secret = "mic"
    track: Annotated[int, Meta(ge=1, le=64)] | None = None
    channel: Channel | None = None
    model: str = ""
    sensitivity: Sensitivity = DEFAULT_SENSITIVITY
    quiet_hours: Schedule = NEVER
    username: str = ""
    password: Secret = ""
    ca_file: File = ""
    loop: bool = False
    # Raw PCM has no header to say these. None means that the key was not given.
    rate: Annotated[int, Meta(ge=4_000, le=768_000)] | None = None
    channels: Channel | None = None
    format: Literal["s16le", "s32le", "f32le", "mulaw", "alaw"] | None = None


class ServerSettings(Struct, kw_only=True):
    host: Name = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65_535)] = 8765
    view_token: Secret = ""
    operate_token: Secret = ""
    tls_cert: File = ""
    tls_key: File = ""
    public_url: PublicUrl = ""
    hosts: list[Name] = []
    origins: list[str] = []
    # With those yet to show a token, this fits in the usual 1024 descriptors.
    max_clients: Annotated[int, Meta(ge=1, le=700)] = 600
    metrics: bool = False

    def __post_init__(self) -> None:
        self.public_url = self.public_url.rstrip("/")


class UserSettings(Struct, kw_only=True):
    name: Name
    token: Secret
    role: Literal["view", "operate"]


class HistorySettings(Struct, kw_only=True):
    keep_days: Annotated[float, Meta(ge=1, le=3_650)] = 90


class AlertSettings(Struct, kw_only=True):
    repeat_after_s: Seconds = 120
    repeats: Annotated[int, Meta(ge=0, le=20)] = 2
    deaf_after_s: Seconds = 60


class MqttSettings(Struct, kw_only=True):
    host: Name
    port: Annotated[int, Meta(ge=1, le=65_535)] | None = None
    username: str = ""
    password: Secret = ""
    tls: bool = False
    ca_file: File = ""
    cert_file: File = ""
    key_file: File = ""
    prefix: Prefix = "escalation"
    home_assistant: bool = False
    commands: bool = True


class ContactSettings(Struct, kw_only=True):
    url: Secret
    name: Name = ""
    min_level: Literal["medium", "high"] = "medium"
    second_contact: bool = False
    rooms: list[Rooms] = []
    hours: Schedule = ALWAYS

    def __post_init__(self) -> None:
        self.hours = self.hours or ALWAYS


class WebhookSettings(ContactSettings, kw_only=True):
    secret: Secret = ""


class Config(Struct, kw_only=True):
    version: Literal[1] = 1
    device: DeviceId = ""
    model: str = "default"
    state_dir: str = ""
    server: ServerSettings = field(default_factory=ServerSettings)
    user: list[UserSettings] = []
    history: HistorySettings = field(default_factory=HistorySettings)
    alerts: AlertSettings = field(default_factory=AlertSettings)
    source: list[SourceSettings] = []
    mqtt: MqttSettings | None = None
    webhook: list[WebhookSettings] = []
    apprise: list[ContactSettings] = []
    left_out: Annotated[list[str], Meta(extra={"no key": True})] = []
    """The configured rooms that --source has left out of this run."""
