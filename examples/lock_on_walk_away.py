"""Locks your screen when you leave the login sensor's view, or when nothing can tell any more.

docs/office.md says how to start it.
"""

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
        presence.subscribe(b"health")
        deaths = presence.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        presence.connect(f"ipc://{arguments.socket}")
        print(f"Locking when {arguments.account} leaves.", flush=True)
        with deaths:
            while True:
                if deaths in zmq.select([presence, deaths], [], [])[0]:
                    deaths.recv_multipart()
                    must_lock = True
                else:
                    event = json.loads(presence.recv_multipart()[1])
                    must_lock = event.get("name") == arguments.account or event.get("working") is False
                if must_lock:
                    subprocess.run(shlex.split(arguments.lock), check=False)


if __name__ == "__main__":
    main()
