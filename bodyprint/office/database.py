"""The office's PostgreSQL database. It is trusted to pass rows on, and with nothing else."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from bodyprint.errors import ServiceError
from bodyprint.office.entries import Row
from bodyprint.office.keys import Ticket
from capture.errors import InputError

_TABLES = """
CREATE TABLE bodyprint_office (verifying_key bytea NOT NULL, version integer NOT NULL);
CREATE TABLE bodyprint_people (id bytea PRIMARY KEY, signature bytea NOT NULL, sealed bytea NOT NULL);
ALTER TABLE bodyprint_people ALTER sealed SET STORAGE EXTERNAL;
CREATE TABLE bodyprint_hosts (id bytea PRIMARY KEY, sealed bytea NOT NULL);
"""
# Whatever the address says, nothing is sent in the clear or to an unproved server, and no wait is endless.
_SETTINGS: dict[str, Any] = {
    "sslmode": "verify-full",
    "gssencmode": "disable",
    "connect_timeout": 5,
    "tcp_user_timeout": 15_000,
    "keepalives_idle": 5,
    "keepalives_interval": 5,
    "options": "-c statement_timeout=30s -c synchronous_commit=on",
}


class Database:
    """Each call is one transaction."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def create(self, ticket: Ticket) -> None:
        if self._query("SELECT to_regclass('bodyprint_office')::text")[0][0]:
            raise InputError(
                "this database holds an office already. Use its ticket, or choose another database."
            )
        with self._connection.transaction():
            self._connection.execute(_TABLES)
            self._query("INSERT INTO bodyprint_office VALUES (%s, 1) RETURNING 1", ticket.verifying_key)

    def require(self, ticket: Ticket) -> None:
        if self._query("SELECT verifying_key, version FROM bodyprint_office") != [(ticket.verifying_key, 1)]:
            raise ServiceError("the database holds another office than this ticket's, or a newer BodyPrint's")

    def fingerprint(self) -> bytes:
        query = "SELECT sha256(coalesce(string_agg(signature, '' ORDER BY id), '')) FROM bodyprint_people"
        return bytes(self._query(query)[0][0])

    def signatures(self) -> dict[bytes, bytes]:
        return dict(self._query("SELECT id, signature FROM bodyprint_people"))

    def rows(self, ids: Sequence[bytes]) -> list[Row]:
        query = "SELECT id, signature, sealed FROM bodyprint_people WHERE id = ANY(%s)"
        return [Row(*each) for each in self._query(query, list(ids))]

    def swap(self, rows: Sequence[tuple[Row, bytes | None]]) -> bool:
        """Stores all the rows if each still has the signature beside it, or is still absent. Or else none."""
        from psycopg import Rollback

        query = """INSERT INTO bodyprint_people AS old VALUES (%s, %s, %s) ON CONFLICT (id) DO UPDATE
                   SET signature = excluded.signature, sealed = excluded.sealed
                   WHERE old.signature = %s RETURNING 1"""
        with self._connection.transaction():
            if not (is_stored := all(self._query(query, *row, expected) for row, expected in sorted(rows))):
                raise Rollback
        return is_stored

    def report(self, host: bytes, sealed: bytes) -> None:
        query = """INSERT INTO bodyprint_hosts VALUES (%s, %s)
                   ON CONFLICT (id) DO UPDATE SET sealed = excluded.sealed"""
        self._query(f"{query} RETURNING 1", host, sealed)

    def reports(self) -> list[tuple[bytes, bytes]]:
        return self._query("SELECT id, sealed FROM bodyprint_hosts")

    def _query(self, query: str, *values: object) -> list[Any]:
        return list(self._connection.execute(query, values, binary=True))


@contextmanager
def connected(ticket: Ticket) -> Iterator[Database]:
    """Raises ServiceError for whatever goes wrong there."""
    try:
        import psycopg
    except ImportError as error:
        raise InputError("an office needs psycopg: install BodyPrint with its `office` extra") from error
    with tempfile.NamedTemporaryFile("w", suffix=".pem") as authority:  # libpq takes only a file
        print(ticket.authority, file=authority, flush=True)
        try:
            trusted = authority.name if ticket.authority else "system"
            with psycopg.connect(
                ticket.database, autocommit=True, sslrootcert=trusted, **_SETTINGS
            ) as connection:
                if not connection.pgconn.ssl_in_use:
                    raise InputError(
                        "the database must be reached over TLS: give its host's name, not a socket"
                    )
                yield Database(connection)
        except psycopg.ProgrammingError as error:
            if error.sqlstate is None:  # its text would repeat the password
                raise InputError("give the database as postgresql://USER:PASSWORD@HOST/NAME") from None
            raise ServiceError(f"the office's database refuses: {str(error).splitlines()[0]}") from error
        except psycopg.Error as error:
            raise ServiceError(
                f"the office's database cannot be reached: {' '.join(str(error).split())}"
            ) from error
