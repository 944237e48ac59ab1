"""The one configuration file, with a table for each topic. config.toml beside this explains every key."""

import ipaddress
import re
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from bodyprint.defaults import LOGIN_STRANGER_RATES, STRANGER_RATE
from capture.errors import InputError
from capture.formats.kinect_calibration import DEFAULT_DEPTH_MODE, depth_mode_named
from capture.zone import Zone

TEMPLATE = Path(__file__).with_name("config.toml")
_MAX_BYTES = 2**20
# Remote services, and stacks that other services include.
_NEVER_SERVICES = (
    "common-*",
    "system-*",
    "*-auth",
    "other",
    "ssh*",
    "remote",
    "*ftp*",
    "xrdp*",
    "bodyprint*",
)

Days = Annotated[int, Meta(ge=1, le=3650)]
Text = Annotated[str, Meta(pattern=r"\A[^\x00-\x1f]*\Z", max_length=4096)]
Address = Annotated[str, Meta(pattern=r"\A((\*|[A-Za-z0-9_.-]+|\[[0-9A-Fa-f:.]+\]):[0-9]{1,5})?\Z")]


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table's `__post_init__` may raise ValueError or InputError."""


class SensorTable(Table, frozen=True):
    kind: Literal["", "kinect", "realsense"] = ""
    serial: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9-]*\Z")] = ""
    rotate: Literal[0, 90, 180, 270] = 0
    depth_mode: str = DEFAULT_DEPTH_MODE

    def __post_init__(self) -> None:
        depth_mode_named(self.depth_mode)


class ZoneTable(Table, frozen=True):
    near_m: float = 1.5  # beyond a person seated at the sensor
    far_m: float = Zone.far_m
    left_m: float = Zone.left_m
    right_m: float = Zone.right_m

    def __post_init__(self) -> None:
        self.as_zone()

    def as_zone(self) -> Zone:
        return Zone(self.near_m, self.far_m, self.left_m, self.right_m)


class LoginTable(Table, frozen=True):
    services: tuple[str, ...] = (
        "login",
        "gdm-password",
        "gdm-fingerprint",
        "lightdm",
        "sddm",
        "sudo",
        "sudo-i",
    )
    screen_lockers: tuple[str, ...] = (
        "cinnamon-screensaver",
        "i3lock",
        "kde",
        "mate-screensaver",
        "swaylock",
        "xfce4-screensaver",
        "xscreensaver",
    )
    stranger_rate: float = STRANGER_RATE
    step_back_s: Annotated[float, Meta(ge=3, le=25)] = 12.0
    speech: tuple[Text, ...] = ("espeak-ng",)

    def __post_init__(self) -> None:
        if self.stranger_rate not in LOGIN_STRANGER_RATES:
            raise ValueError(f"stranger_rate must be one whose errors were measured: {LOGIN_STRANGER_RATES}")
        for service in self.allowlist:
            if not re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,63}", service):
                raise ValueError(f"{service!r} is not the name of a PAM service")
            if any(fnmatchcase(service, pattern) for pattern in _NEVER_SERVICES):
                raise ValueError(f"{service!r} is remote or shared by other services, and cannot be allowed")

    @property
    def allowlist(self) -> tuple[str, ...]:
        return self.services + self.screen_lockers


class PrivacyTable(Table, frozen=True):
    consent_days: Days = 365
    warning_days: Days = 30
    audit_days: Days = 90


class OfficeTable(Table, frozen=True):
    offline_days: Annotated[float, Meta(gt=0, le=90)] = 7.0


class MqttTable(Table, frozen=True):
    host: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_.:-]*\Z", max_length=253)] = ""
    topic: Text = "bodyprint"
    discovery: Annotated[str, Meta(pattern=r"\A[\w/-]*\Z")] = "homeassistant"
    tls: bool | None = None
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    ca_file: Text = ""
    username: Text = ""
    password_file: Text = ""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[^$+#][^+#]*", self.topic):
            raise ValueError("topic cannot be empty, start with $, or hold + or #")
        if self.host.count(":") == 1:
            raise ValueError("host is the name alone; give the port as `port`")
        if self.host and not all(0 < len(part) < 64 for part in self.host.removesuffix(".").split(".")):
            raise ValueError(f"{self.host!r} is not the name of a host")
        if self.password_file and not self.username:
            raise ValueError("password_file needs a username")

    def with_files_in(self, folder: Path) -> MqttTable:
        files = {"ca_file": self.ca_file, "password_file": self.password_file}
        return replace(self, **{key: str(folder / file) for key, file in files.items() if file})

    @property
    def uses_tls(self) -> bool:
        if self.tls is not None:
            return self.tls
        try:
            is_here = self.host == "localhost" or ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            is_here = False
        return bool(self.ca_file) or not is_here


class NetworkTable(Table, frozen=True):
    key_file: Text = "bodyprint.key"
    hub: Address = ""
    hub_key: str = ""
    ticket_file: Text = ""
    listen: Address = "*:8643"
    sensors: dict[Annotated[str, Meta(pattern=r"\A[\w.-]{1,40}\Z")], str] = {}

    def __post_init__(self) -> None:
        keys = {f"the key of {name}": key for name, key in self.sensors.items()}
        if self.hub_key:
            keys["hub_key"] = self.hub_key
        for what, key in keys.items():
            if not re.fullmatch(r" *[0-9A-Fa-f]{64} *", key):
                raise ValueError(f"{what} must be the 64 hexadecimal digits that `bodyprint key` prints")
        if len({bytes.fromhex(key) for key in self.sensors.values()}) < len(self.sensors):
            raise ValueError("each sensor needs a key of its own")
        for address in filter(None, (self.hub, self.listen)):
            if not 0 < int(address.rpartition(":")[2]) < 2**16:
                raise ValueError(f"{address} needs a port from 1 to 65535")


class Config(Table, frozen=True):
    sensor: SensorTable = SensorTable()
    zone: ZoneTable = ZoneTable()
    login: LoginTable = LoginTable()
    privacy: PrivacyTable = PrivacyTable()
    office: OfficeTable = OfficeTable()
    mqtt: MqttTable = MqttTable()
    network: NetworkTable = NetworkTable()


def load_config(path: Path, *, required: bool = True) -> Config:
    """Unless the file is `required`, its absence means the defaults."""
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise InputError(f"it is over the limit of {_MAX_BYTES} bytes")
        config = msgspec.convert(tomllib.loads(data.decode("utf-8-sig")), Config)
        return replace(config, mqtt=config.mqtt.with_files_in(path.parent))
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not required:
            return Config()
        raise InputError(f"cannot read the config {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"the config {path} is not UTF-8: save it again in that encoding") from error
    except (ValueError, msgspec.ValidationError, InputError, RecursionError) as error:
        raise InputError(f"in the config {path}: {str(error).replace('`$.', '`')}") from error
