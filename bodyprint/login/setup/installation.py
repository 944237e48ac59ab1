"""What `login install` and `uninstall` do to a machine."""

import re
import secrets
import sys
from pathlib import Path

from bodyprint.config import TEMPLATE
from bodyprint.login import helper
from bodyprint.login.layout import PRESENCE_GROUP, UNIT, Layout
from bodyprint.login.setup import pam_stack
from bodyprint.login.setup.changes import Change, Delete, Folder, Run, Write
from bodyprint.login.setup.pam_stack import Policy, plain_path
from bodyprint.storage.encryption import KEY_BYTES
from capture.errors import InputError
from capture.sensors.usb import INTEL, MICROSOFT, ORBBEC, REALSENSE
from capture.storage.files import exists

_USER = helper.SERVICE_USER
_USERS_FILE, _RULES_FILE = "/etc/sysusers.d/bodyprint.conf", "/etc/udev/rules.d/72-bodyprint.rules"
_OLD_RULES_FILE = (
    "/etc/udev/rules.d/70-bodyprint.rules"  # came before the rule that gives video devices to the seat
)
_CACHE = "/var/cache/bodyprint"
_XVFB_RUN = "/usr/bin/xvfb-run"
_USUAL_SERVICES = ("login", "gdm-password", "lightdm", "sddm")
_HIDDEN_FROM_SERVICE = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")
_SYSTEMCTL, _UDEVADM = "systemctl", "udevadm"

_USERS = f"""\
u {_USER} - "BodyPrint login service"
g {PRESENCE_GROUP} -
""" + "".join(f"m {_USER} {group}\n" for group in (PRESENCE_GROUP, "audio", "video", "render"))

_RULES = (
    "# Only the login service may open the sensor. `:=` keeps later rules from widening that.\n"
    + "".join(
        f'SUBSYSTEM=="{subsystem}", {device}, OWNER:="root", GROUP:="{_USER}", MODE:="0660", TAG-="uaccess"\n'
        for subsystem, device in (
            ("usb", f'ATTR{{idVendor}}=="{MICROSOFT}", ATTR{{idProduct}}=="097[a-e]"'),
            ("usb", f'ATTR{{idVendor}}=="{ORBBEC}"'),
            ("video4linux", f'ATTRS{{idVendor}}=="{ORBBEC}"'),
            (
                "usb|video4linux|iio|hidraw",
                f'ATTRS{{idVendor}}=="{INTEL}|{REALSENSE}", ATTRS{{product}}=="*RealSense*"',
            ),
        )
    )
)

_UNIT = f"""\
# Written by `bodyprint login install`. Use `systemctl edit` for changes of your own.
[Unit]
Description=BodyPrint login service
StartLimitIntervalSec=0

[Service]
Type=exec
User={_USER}
# The sensor's depth engine needs an X display with OpenGL 4.4, even before anybody has logged in.
{{display}}ExecStart={{command}} --key ${{{{CREDENTIALS_DIRECTORY}}}}/key
LoadCredential=key:{{key}}
Environment=HOME={_CACHE} NUMBA_CACHE_DIR={_CACHE}
Restart=always
RestartSec=2
RuntimeDirectory=bodyprint
StateDirectory=bodyprint
StateDirectoryMode=0700
CacheDirectory=bodyprint
CacheDirectoryMode=0700
UMask=0077
LimitCORE=0
MemorySwapMax=0
NoNewPrivileges=yes
CapabilityBoundingSet=
ProtectSystem=strict
ProtectHome=yes
PrivateTmp=yes
ProtectKernelTunables=yes
ProtectKernelModules=yes
ProtectControlGroups=yes
RestrictNamespaces=yes
RestrictSUIDSGID=yes

[Install]
WantedBy=multi-user.target
"""


def install(
    layout: Layout, services: list[str], display: str | None, xauthority: Path | None
) -> list[Change]:
    """PAM comes last, so that a failure on the way leaves logging in as it was. Modes are kept."""
    present = {policy.service: policy for policy in pam_stack.policies(layout)}
    allowlist = layout.load_config().login.allowlist
    services = (
        services or list(present) or [each for each in _USUAL_SERVICES if (layout.pam / each).is_file()]
    )
    if not services:
        raise InputError(f"{layout.pam} holds none of {', '.join(_USUAL_SERVICES)}: name a PAM service")
    beside = [pam_stack.BESIDE.get(service, "") for service in services]
    services = [*services, *(each for each in beside if each in allowlist and (layout.pam / each).is_file())]
    for service in services:
        if service not in allowlist:
            raise InputError(f"{service!r} is not among `services` or `screen_lockers` in {layout.config}")
    wanted = present | {service: present.get(service, Policy(service)) for service in services}
    hooks = pam_stack.hook(layout, list(wanted.values()))

    files = [
        Write(layout.at(_USERS_FILE), _USERS.encode()),
        Write(layout.at(_RULES_FILE), _RULES.encode()),
        Write(layout.unit, _unit(layout, display, xauthority).encode()),
    ]
    if not layout.config.exists():
        files.append(Write(layout.config, TEMPLATE.read_bytes()))
    if not exists(layout.key):
        if exists(layout.gallery):
            raise InputError(
                f"the key {layout.key} is missing, and nobody in {layout.gallery} can be read without it. "
                "Put the key back from a backup. Or move that gallery away, install again, and then enrol "
                "everybody again or use `bodyprint gallery import --login`"
            )
        files.append(Write(layout.key, secrets.token_bytes(KEY_BYTES), 0o600))
    folders = [Folder(folder) for folder in dict.fromkeys(file.path.parent for file in files)]
    commands = [
        Run(("systemd-sysusers", _USERS_FILE)),
        Run((_UDEVADM, "control", "--reload")),
        Run((_UDEVADM, "trigger", "--subsystem-match=usb", "--subsystem-match=video4linux", "--action=add")),
        Run((_SYSTEMCTL, "daemon-reload")),
        Run((_SYSTEMCTL, "enable", UNIT)),
        Run((_SYSTEMCTL, "restart", UNIT)),
    ]
    return [
        *folders,
        *files,
        Delete(layout.at(_OLD_RULES_FILE)),
        *(commands if layout.is_system else []),
        *hooks,
    ]


def uninstall(layout: Layout, services: list[str], purge: bool) -> list[Change]:
    """PAM comes first, so that no login is left waiting for a service that has gone."""
    present = [policy.service for policy in pam_stack.policies(layout)]
    if services and purge:
        raise InputError("--purge removes everything, so it takes no service")
    changes = pam_stack.unhook(layout, installed(present, services))
    if services:
        return changes
    has_unit = layout.is_system and layout.unit.exists()
    changes += [Run((_SYSTEMCTL, "disable", "--now", UNIT))] * has_unit
    changes += [
        Delete(layout.unit),
        *(Delete(layout.at(each)) for each in (_RULES_FILE, _OLD_RULES_FILE, _USERS_FILE)),
    ]
    changes += [Run((_SYSTEMCTL, "daemon-reload")), Run((_UDEVADM, "control", "--reload"))] * has_unit
    return changes + [Delete(layout.key), Delete(layout.state), Delete(layout.at(_CACHE))] * purge


def installed(present: list[str], named: list[str]) -> list[str]:
    """The named services, or all that have the check."""
    if missing := [service for service in named if service not in present]:
        raise InputError(f"{missing[0]!r} has no body check: see `bodyprint login status`")
    return named or present


def obstacles(display: str | None) -> list[str]:
    """Why this copy of BodyPrint cannot serve this machine's logins."""
    found = []
    for program in (Path(sys.executable), Path(sys.executable).resolve(), Path(helper.__file__).resolve()):
        if why := _untrusted(program):
            found.append(
                f"PAM would run {program} as root, but {why}. Install as docs/office.md says, in /opt"
            )
            break
    if not Path("/run/systemd/system").is_dir():
        found.append("this machine is not running systemd")
    if display is None and not Path(_XVFB_RUN).exists():
        found.append("the service needs a display: install xvfb and xauth, or give --display")
    return found


def _untrusted(program: Path) -> str | None:
    for path in (program, *program.parents):
        status = path.stat()
        if status.st_uid or status.st_mode & 0o002 or (status.st_mode & 0o020 and status.st_gid):
            return f"others than root can change {path}"
        if not status.st_mode & 0o004 or str(path) in _HIDDEN_FROM_SERVICE:
            return f"screen lockers or the service cannot read {path}"
    return None


def _unit(layout: Layout, display: str | None, xauthority: Path | None) -> str:
    # -I, so that no environment variable can put another module in the sensor's place.
    command, environment = f"{plain_path(sys.executable)} -I -m bodyprint login serve", ""
    if not layout.is_system:
        command += f" --root {plain_path(layout.root)}"
    if display is None and xauthority:
        raise InputError("--xauthority goes with --display")
    if display is None:
        command = f"{_XVFB_RUN} --auto-servernum {command}"
    elif not re.fullmatch(r":[0-9]+(\.[0-9]+)?", display):
        raise InputError(f"--display takes a local X display, such as :1, not {display!r}")
    else:
        environment = f"Environment=DISPLAY={display}\nBindReadOnlyPaths=-/tmp/.X11-unix\n"
        environment += f"Environment=XAUTHORITY={plain_path(xauthority)}\n" if xauthority else ""
    return _UNIT.format(display=environment, command=command, key=plain_path(layout.key))
