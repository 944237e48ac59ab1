"""Who is at the other end of the socket, and whether they sit at this machine."""

import ctypes
import errno
import os
import pwd
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_PROC = Path("/proc")
_REMOTE_SHELLS = ("sshd", "dropbear", "mosh-server", "telnetd", "in.telnetd", "xrdp", "tailscaled")


@dataclass(frozen=True)
class Caller:
    pid: int
    uid: int
    is_greeter: bool = False  # GDM, which after Switch User works from the user's own, inactive session

    @property
    def parent(self) -> int:
        try:
            return _process(self.pid)[1]
        except OSError:
            return 0

    @property
    def is_administrator(self) -> bool:
        """The service's own user could read and change its files anyway."""
        return self.uid in (0, os.geteuid())

    @property
    def name(self) -> str:
        """Under sudo, the person who logged in."""
        with suppress(OSError, ValueError, KeyError, OverflowError):
            if self.uid == 0:
                return pwd.getpwuid(int((_PROC / f"{self.pid}/loginuid").read_text())).pw_name
        with suppress(KeyError):
            return pwd.getpwuid(self.uid).pw_name
        return str(self.uid)


def uid_of_account(account: str) -> int | None:
    try:
        return pwd.getpwnam(account).pw_uid
    except KeyError, ValueError:
        return None


@dataclass(frozen=True)
class Session:
    remote: bool
    active_on_a_seat: bool
    has_a_seat: bool = False


class Logind:
    """sd-login(3). Methods raise OSError for anything but the absence that they can return."""

    def __init__(self) -> None:
        self._library, self._free = ctypes.CDLL("libsystemd.so.0"), ctypes.CDLL(None).free

    @staticmethod
    def is_running() -> bool:
        return Path("/run/systemd/seats").is_dir()

    def session_of(self, pid: int) -> Session | None:
        name = self._text("sd_pid_get_session", pid)
        return None if name is None else self._session(name)

    def manager_of(self, pid: int) -> int | None:
        """The user whose service manager the process runs under."""
        uid = ctypes.c_uint32()
        return None if self._call("sd_pid_get_owner_uid", pid, ctypes.byref(uid)) is None else uid.value

    def sessions_of(self, uid: int) -> list[Session]:
        array = ctypes.POINTER(ctypes.c_void_p)()
        count = self._call("sd_uid_get_sessions", ctypes.c_uint32(uid), 0, ctypes.byref(array)) or 0
        names = [self._take(ctypes.c_void_p(array[index])) for index in range(count)]
        self._free(array)
        return [self._session(name) for name in names]

    def _session(self, name: bytes) -> Session:
        has_a_seat = bool(self._text("sd_session_get_seat", name))
        is_active = has_a_seat and bool(self._call("sd_session_is_active", name))
        return Session(self._call("sd_session_is_remote", name) != 0, is_active, has_a_seat)

    def _text(self, function: str, subject: int | bytes) -> bytes | None:
        pointer = ctypes.c_void_p()
        return None if self._call(function, subject, ctypes.byref(pointer)) is None else self._take(pointer)

    def _take(self, pointer: ctypes.c_void_p) -> bytes:
        text = ctypes.string_at(pointer)
        self._free(pointer)
        return text

    def _call(self, function: str, *arguments: object) -> int | None:
        result: int = getattr(self._library, function)(*arguments)
        if result < 0 and result != -errno.ENODATA:
            raise OSError(-result, os.strerror(-result))
        return None if result < 0 else result


def is_local(caller: Caller) -> bool:
    """PAM_RHOST is not enough: sudo leaves it unset inside ssh. Whatever cannot be found out is remote."""
    try:
        if caller.pid <= 0 or _descends_from_remote_shell(caller.pid):
            return False
        return not Logind.is_running() or is_seated(caller, Logind())
    except OSError:
        return False


def is_seated(caller: Caller, logind: Logind) -> bool:
    if session := logind.session_of(caller.pid):
        sessions = [session]
    elif (owner := logind.manager_of(caller.pid)) is not None:
        # Desktops start terminals and lockers here, but any of the user's sessions could have done so.
        sessions = logind.sessions_of(owner)
    else:
        return caller.uid == 0  # a getty or a display manager, before any session
    is_switching = caller.is_greeter and caller.uid == 0
    is_there = any(each.active_on_a_seat or (is_switching and each.has_a_seat) for each in sessions)
    return is_there and not any(each.remote for each in sessions)


def _descends_from_remote_shell(pid: int) -> bool:
    while pid > 1:
        command, pid = _process(pid)
        if command.startswith(_REMOTE_SHELLS):
            return True
    return False


def _process(pid: int) -> tuple[str, int]:
    """Its command and its parent."""
    command, _, rest = os.fsdecode((_PROC / f"{pid}/stat").read_bytes()).partition("(")[2].rpartition(")")
    return command, int(rest.split()[1])
