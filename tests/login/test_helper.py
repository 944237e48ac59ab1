"""The helper alone, against stand-ins for the service."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from threading import Thread

import pytest

from bodyprint.login import helper

PAM = {"PAM_USER": "ada", "PAM_SERVICE": "login", "PAM_TYPE": "auth"}
MATCH = b'{"code": "match", "text": "confirmed"}\n'


@pytest.fixture
def ask():
    """Runs the helper against a socket that sends these pieces. A number is a pause."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        path = f"{folder}/socket"
        listener.bind(path)
        listener.listen()

        def answer(pieces):
            with suppress(OSError), listener.accept()[0] as connection:
                run.request = connection.makefile("rb").readline()
                for piece in pieces:
                    connection.sendall(piece) if isinstance(piece, bytes) else time.sleep(piece)

        def run(pieces, *options, user=None, environment=PAM):
            Thread(target=answer, args=(pieces,), daemon=True).start()
            user = str(os.geteuid() if user is None else user)
            command = [sys.executable, "-I", "-S", helper.__file__, "--socket", path, "--service-user", user]
            return subprocess.run(
                [*command, *options], env=environment, capture_output=True, text=True, timeout=60
            )

        yield run


def test_a_match_exits_with_0_after_the_prompts(ask):
    done = ask([b'\n{"say": "Step', 0.05, b' back."}\n', MATCH], environment=PAM | {"PAM_USER": 'a"\nb'})
    assert (done.returncode, done.stdout) == (0, "BodyPrint: Step back.\nBodyPrint: confirmed.\n")
    assert json.loads(ask.request)["account"] == 'a"\nb'


@pytest.mark.parametrize(
    "pieces",
    [
        [],
        [MATCH[:-5]],
        [b"match\n"],
        [b'"code"\n'],
        [b'{"say": "match"}\n'],
        [b'{"code": "done", "text": "match"}\n'],
        [b'{"code": ["match"], "text": ""}\n'],
        [b"x" * 2**17, MATCH],
    ],
)
def test_nothing_else_exits_with_0(ask, pieces):
    done = ask(pieces)
    assert done.returncode in (1, 3) and done.stderr == ""


def test_another_users_socket_is_not_believed(ask):
    done = ask([MATCH], user=os.geteuid() + 1)
    assert done.returncode == 3 and "posing" in done.stdout


@pytest.mark.parametrize("pieces", [[30.0, MATCH], [b"\n", 0.05] * 600 + [MATCH]], ids=["frozen", "endless"])
def test_it_keeps_its_own_deadline(ask, pieces):
    done = ask(pieces, "--deadline", "0.3")
    assert done.returncode == 3 and "in time" in done.stdout


@pytest.mark.parametrize(
    ("options", "environment"),
    [(["--help"], PAM), (["--purpose", "test"], PAM), ([], {}), ([], PAM | {"PAM_TYPE": "account"})],
)
def test_misuse_is_no_match(ask, options, environment):
    assert ask([MATCH], *options, environment=environment).returncode == 2


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_an_unprivileged_locker_can_check_its_own_account_and_do_nothing_else(office):
    office.root.chmod(0o755)

    def locker(user, account):
        # It becomes the user only once it is loaded, since this Python may lie in a private folder.
        code = (
            f"import os, pwd, runpy, sys; main = runpy.run_path({helper.__file__!r})['main']; "
            f"os.setuid(pwd.getpwnam({user!r}).pw_uid); sys.exit(main())"
        )
        command = [
            sys.executable,
            "-I",
            "-S",
            "-c",
            code,
            "--socket",
            office.layout.socket,
            "--service-user",
            "0",
        ]
        environment = PAM | {"PAM_USER": account, "PAM_SERVICE": "i3lock"}
        return subprocess.run(command, env=environment, capture_output=True, text=True, cwd="/")

    office.stage("ada")
    refused = locker("bin", "daemon")
    assert refused.returncode == 1 and "only the account itself" in refused.stdout
    assert locker("daemon", "daemon").returncode == 0
    for path in (office.layout.key, office.layout.audit_log, office.layout.gallery):
        assert subprocess.run(["/bin/cat", path], user="daemon", capture_output=True).returncode != 0
