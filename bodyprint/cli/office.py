"""Setting up an office's directory, joining hosts to it, and looking over them."""

import socket
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from bodyprint.cli.login_options import (
    SYSTEM,
    AdminKey,
    PassphraseFile,
    Root,
    layout_at,
    passphrase,
    signing_key,
)
from bodyprint.cli.options import AsJson
from bodyprint.cli.output import emit, plural
from bodyprint.errors import UNAVAILABLE, encodable
from capture.errors import InputError

if TYPE_CHECKING:
    from bodyprint.login.layout import Layout
    from bodyprint.login.protocol import PassRate

_SILENT_S = 120

app = typer.Typer(
    help="Share one directory of people among workstations and hubs.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where to write office.ticket and admin.key.")],
    database: Annotated[
        str,
        Option(
            metavar="URL",
            envvar="BODYPRINT_DATABASE",
            help="postgresql://USER:PASSWORD@HOST/NAME, as the hosts reach it.",
        ),
    ],
    ca_file: Annotated[
        Path | None, Option(metavar="FILE", help="The authority of its certificate, if not the system's.")
    ] = None,
    passphrase_file: PassphraseFile = None,
    as_json: AsJson = False,
) -> None:
    """Prepare an empty PostgreSQL database, and make the hosts' ticket and the administrator's key."""
    import msgspec

    from bodyprint.office import keys
    from bodyprint.office.database import connected
    from capture.storage.files import write_atomically

    ticket_path, key_path = folder / "office.ticket", folder / "admin.key"
    if ticket_path.exists() or key_path.exists():
        raise InputError(f"{folder} holds an office's keys already, and they are never replaced")
    try:
        authority = ca_file.read_text("utf-8-sig") if ca_file else ""
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"cannot read the certificate, or make the folder: {error}") from error
    ticket, secret = keys.new_office(database, authority)
    key = keys.locked(secret, passphrase(passphrase_file, new=True))
    with connected(ticket) as opened:
        write_atomically(ticket_path, msgspec.json.format(msgspec.json.encode(ticket)))
        write_atomically(key_path, key)
        try:
            opened.create(ticket)
        except Exception:
            ticket_path.unlink()
            key_path.unlink()
            raise
    text = f"Next, on each workstation: `sudo bodyprint office join {ticket_path}`. "
    text += f"Keep {key_path} off them, and back both up."
    emit(as_json, {"ticket": encodable(ticket_path), "admin_key": encodable(key_path)}, text)


@app.command()
def join(
    ticket: Annotated[Path, Argument(metavar="TICKET", help="The office.ticket that `office init` wrote.")],
    name: Annotated[str | None, Option(help="This host's name in reports.  [default: its host name]")] = None,
    admin_key: AdminKey = None,
    passphrase_file: PassphraseFile = None,
    root: Root = SYSTEM,
    as_json: AsJson = False,
) -> None:
    """Make this workstation follow the office. The office's record of a person replaces its own."""
    layout = layout_at(root)
    import msgspec

    from bodyprint.login import client, protocol
    from bodyprint.office.keys import read_ticket

    given, key = msgspec.json.encode(read_ticket(ticket)), signing_key(admin_key, passphrase_file)
    done = client.call(
        layout, protocol.Join(given, name or socket.gethostname(), signing_key=key), protocol.Joined
    )
    text = f"Joined as {done.host}, and fetching {plural(done.records, 'record')}."
    emit(as_json, done, text + f" Added to the office: {', '.join(done.added)}." * bool(done.added))


def show_hosts(layout: Layout, as_json: bool) -> None:
    """Exits with 3 if one has fallen silent."""
    from bodyprint.login import client, protocol

    hosts = client.call(layout, protocol.Hosts(), list[protocol.HostReport])
    silent = [each for each in hosts if time.time() - each.last_contact.timestamp() > _SILENT_S]
    for each in hosts:
        record = {
            name: getattr(each, name) for name in ("host", "version", "sensor", "modes", "last_contact")
        }
        text = f"{each.host}: version {each.version}; last contact {each.last_contact:%Y-%m-%d %H:%M:%S} UTC"
        lines = [text + " (silent)" * (each in silent), f"sensor: {each.sensor}", *each.modes]
        emit(as_json, record | {"silent": each in silent}, "\n  ".join(lines))
    if silent:
        raise typer.Exit(UNAVAILABLE)


def pass_rates(layout: Layout, accounts: list[str], days: int) -> list[PassRate]:
    from bodyprint.login import audit, client, protocol

    hosts, first = (
        client.call(layout, protocol.Hosts(), list[protocol.HostReport]),
        time.time() // 86400 - days,
    )
    return audit.pass_rates(
        accounts, (count for each in hosts for count in each.attempts if count.day >= first)
    )
