"""A PostgreSQL server of our own, on loopback, with TLS."""

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg

from tests.rigs.certificates import make_certificates

PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
_USER = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root


class Postgres:
    def __init__(self, folder: Path) -> None:
        self.folder, self.authority, self._databases = folder, folder / "ca.pem", 0
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        make_certificates(folder)
        for path in (folder, *folder.iterdir()) if _USER else ():
            shutil.chown(path, _USER)
        self.run("initdb", "-D", "data", "-U", "office", "--auth", "trust", "--no-sync")
        with (folder / "data" / "postgresql.conf").open("a") as settings:
            settings.write(
                f"port = {self.port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n"
                f"ssl = on\nssl_cert_file = '{folder}/server.pem'\nssl_key_file = '{folder}/server.key'\n"
            )

    def run(self, program: str, *arguments: str, given: bytes | None = None) -> bytes:
        command, environment = [f"{PROGRAMS}/{program}", *arguments], {"HOME": str(self.folder)}
        return subprocess.run(
            command,
            cwd=self.folder,
            user=_USER,
            env=environment,
            input=given,
            check=True,
            capture_output=True,
        ).stdout

    def start(self) -> None:
        if not (self.folder / "data" / "postmaster.pid").exists():
            self.run("pg_ctl", "-D", "data", "-l", "log", "--wait", "start")

    def kill(self) -> None:
        """With no checkpoint, as in a crash."""
        if (self.folder / "data" / "postmaster.pid").exists():
            self.run("pg_ctl", "-D", "data", "--mode", "immediate", "--wait", "stop")

    def new_database(self) -> str:
        self.start()
        self._databases += 1
        address = f"postgresql://office@127.0.0.1:{self.port}"
        query(f"{address}/postgres", f"CREATE DATABASE office{self._databases}")
        return f"{address}/office{self._databases}"


def query(address: str, text: Any, *values: object) -> list[Any]:
    with psycopg.connect(address, autocommit=True) as connection:
        found = connection.execute(text, values)
        return found.fetchall() if found.description else []


@contextmanager
def postgres() -> Iterator[Postgres]:
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(folder))
        try:
            yield server
        finally:
            server.kill()
