"""`bodyprint-pam`, which pam_exec runs. It asks the login service, and exits with 0 only on a match.

This file stands alone on the standard library, so that `python -I -S` can run it in a few milliseconds.
Users can influence its environment, so all that it reads there is the PAM items, which it passes on.
"""

import json
import os
import socket
import struct
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

VERSION = 1
SOCKET = "/run/bodyprint/login.sock"
SERVICE_USER = "bodyprint"
HEARTBEAT_S = 0.5  # the service sends an empty line this often while it works
SILENCE_S = 5.0
DEADLINE_S = 60.0
USAGE = """usage: bodyprint-pam [--purpose observe|enforce|unlock|right-password|wrong-password]
                     [--socket PATH] [--service-user USER]
                     [--deadline SECONDS]

pam_exec runs this to check the body of $PAM_USER. `bodyprint login install` sets that up."""
_ESPEAK = "/usr/bin/espeak-ng"
_MAX_ANSWER_BYTES = 2**16
_MATCH, _NOT_VERIFIED, _BAD_USAGE, _UNAVAILABLE = range(4)


class Unreachable(Exception):
    pass


def uid_of(user: str) -> int:
    import pwd

    return int(user) if user.isdecimal() else pwd.getpwnam(user).pw_uid


def peer_of(connection: socket.socket) -> tuple[int, int]:
    """The process and the effective user at the other end, as the kernel knows them."""
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    pid, uid, _ = struct.unpack("iII", credentials)
    return pid, uid


def ask(
    path: str,
    service_uid: int,
    request: dict[str, Any],
    say: Callable[[str], None],
    deadline_s: float = DEADLINE_S,
    silence_s: float = SILENCE_S,
    max_bytes: int = _MAX_ANSWER_BYTES,
) -> dict[str, Any]:
    """Sends one request, passes on the prompts, and returns the answer, which has a `code` and a `text`."""
    deadline = time.monotonic() + deadline_s
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(min(silence_s, deadline_s))
            connection.connect(path)
            if peer_of(connection)[1] != service_uid:
                raise Unreachable("another user's program is posing as the login service")
            connection.sendall(json.dumps({"version": VERSION, **request}).encode() + b"\n")
            pending = bytearray()
            while len(pending) <= max_bytes:
                connection.settimeout(max(min(silence_s, deadline - time.monotonic()), 1e-6))
                data = connection.recv(2**20)
                if time.monotonic() > deadline:
                    raise TimeoutError
                if not data:
                    raise Unreachable("the login service stopped before it answered")
                pending += data
                if b"\n" not in data:
                    continue
                *lines, pending = pending.split(b"\n")
                for message in map(json.loads, filter(None, lines)):
                    if "code" in message:
                        return {"result": None, **message, "text": message["text"]}
                    _speak(message["speak"]) if "speak" in message else say(message["say"])
            raise ValueError
    except TimeoutError:
        raise Unreachable("the login service did not answer in time") from None
    except FileNotFoundError, ConnectionRefusedError:
        raise Unreachable("the login service is not running") from None
    except OSError as error:
        raise Unreachable(f"the login service cannot be reached ({error})") from None
    except ValueError, KeyError, TypeError:
        raise Unreachable("the login service's answer makes no sense") from None


def _speak(text: str) -> None:
    """What the service could not: a screen locker runs in the session that owns the sound."""
    if os.geteuid() and os.access(_ESPEAK, os.X_OK):
        quiet = [(os.POSIX_SPAWN_OPEN, descriptor, os.devnull, os.O_RDWR, 0) for descriptor in range(3)]
        os.posix_spawn(
            _ESPEAK,
            [_ESPEAK, "--", text],
            {"XDG_RUNTIME_DIR": f"/run/user/{os.geteuid()}"},
            file_actions=quiet,
        )


def _options(arguments: list[str]) -> dict[str, str]:
    """By hand, because importing argparse would take as long as all the rest."""
    options = {"--purpose": "enforce", "--socket": SOCKET, "--service-user": SERVICE_USER}
    options["--deadline"] = str(DEADLINE_S)
    given = dict(zip(arguments[::2], arguments[1::2], strict=True))
    if not given.keys() <= options.keys():
        raise ValueError
    options |= given
    if options["--purpose"] not in ("observe", "enforce", "unlock", "right-password", "wrong-password"):
        raise ValueError
    if not 0 < float(options["--deadline"]) <= 3600:
        raise ValueError
    return options


def main() -> int:
    try:
        options = _options(sys.argv[1:])
        account, service = os.environ["PAM_USER"], os.environ["PAM_SERVICE"]
    except ValueError, KeyError:
        print(USAGE)  # even --help is no match, so it must not exit with 0
        return _BAD_USAGE
    if os.environ.get("PAM_TYPE") != "auth":
        print("BodyPrint: the body check belongs on an `auth` line.")
        return _BAD_USAGE
    purpose, prompted = options["--purpose"], False

    def say(text: str) -> None:
        nonlocal prompted
        prompted = True
        line = f"BodyPrint{' (trial; your password decides)' if purpose == 'observe' else ''}: {text}\n"
        os.write(1, line.encode(errors="backslashreplace"))

    is_remote, is_note = bool(os.environ.get("PAM_RHOST")), purpose.endswith("-password")
    request = {
        "op": "verify",
        "account": account,
        "service": service,
        "purpose": purpose,
        "remote": is_remote,
    }
    if is_note:
        request = {"op": "password", "account": account, "is_right": purpose == "right-password"}
    try:
        answer = ask(
            options["--socket"], uid_of(options["--service-user"]), request, say, float(options["--deadline"])
        )
        status, text = _MATCH if answer["code"] in ("match", "exempt") else _NOT_VERIFIED, answer["text"]
        is_note |= answer["code"] == "wrong-password"
    except (Unreachable, KeyError) as error:
        cause = error if isinstance(error, Unreachable) else "the login service is not installed"
        status, text = _UNAVAILABLE, f"{cause}. Ask your administrator to run `bodyprint login status`"
    if not is_note and (prompted or purpose != "observe"):  # a trial does not bother those who take no part
        say(f"{text}.")
    return status


if __name__ == "__main__":
    sys.exit(main())
