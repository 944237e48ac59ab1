"""Locks your screen when you leave the login sensor's view. docs/presence.md says how to start it."""

import argparse
import getpass
import json
import shlex
import subprocess

import zmq


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--socket", default="/run/bodyprint/presence")
    parser.add_argument("--account", default=getpass.getuser())
    parser.add_argument("--lock", default="loginctl lock-session", help="the command that locks the screen")
    arguments = parser.parse_args()

    with zmq.Context() as context, context.socket(zmq.SUB) as presence:
        presence.subscribe(b"left")
        presence.connect(f"ipc://{arguments.socket}")
        print(f"Locking when {arguments.account} leaves.", flush=True)
        while True:
            _topic, event = presence.recv_multipart()
            if json.loads(event)["name"] == arguments.account:
                subprocess.run(shlex.split(arguments.lock), check=False)


if __name__ == "__main__":
    main()
