"""Where the login service's files are, and whom it runs as."""

from dataclasses import dataclass
from pathlib import Path

from bodyprint.config import Config, load_config
from bodyprint.defaults import CONFIG_PATH
from bodyprint.errors import ServiceError
from bodyprint.login import helper

UNIT = "bodyprint-login.service"
PRESENCE_GROUP = "bodyprint-presence"


@dataclass(frozen=True)
class Layout:
    """Under any `root` but /, it is a private trial: the folder's owner stands in for the service's user."""

    root: Path = Path("/")

    @property
    def is_system(self) -> bool:
        return self.root == Path("/")

    def at(self, path: Path | str) -> Path:
        return self.root / Path(path).relative_to("/")

    @property
    def config(self) -> Path:
        return self.at(CONFIG_PATH)

    @property
    def key(self) -> Path:
        return self.config.with_name("login.key")

    @property
    def state(self) -> Path:
        return self.at("/var/lib/bodyprint")

    @property
    def gallery(self) -> Path:
        return self.state / "gallery.db"

    @property
    def pinned_sensor(self) -> Path:
        return self.state / "sensor"

    @property
    def membership(self) -> Path:
        return self.state / "membership"

    @property
    def office_copy(self) -> Path:
        return self.state / "office.db"

    @property
    def audit_log(self) -> Path:
        return self.state / "audit.db"

    @property
    def socket(self) -> Path:
        return self.at(helper.SOCKET)

    @property
    def presence(self) -> Path:
        return self.socket.with_name("presence")

    @property
    def pam(self) -> Path:
        return self.at("/etc/pam.d")

    @property
    def unit(self) -> Path:
        return self.at("/etc/systemd/system") / UNIT

    def load_config(self) -> Config:
        return load_config(self.config, required=False)

    def service_user(self) -> str:
        return helper.SERVICE_USER if self.is_system else str(self.root.stat().st_uid)

    def service_uid(self) -> int:
        try:
            return helper.uid_of(self.service_user())
        except KeyError:
            raise ServiceError("the login service is not installed: run `bodyprint login install`") from None
