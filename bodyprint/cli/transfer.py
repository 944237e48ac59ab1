"""Backing a gallery up, and moving people between machines."""

from pathlib import Path
from typing import Annotated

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
from bodyprint.cli.options import AsJson, Force, GalleryPath
from bodyprint.cli.output import emit, plural, tell
from bodyprint.defaults import MAX_ARCHIVE_BYTES, gallery_path
from bodyprint.errors import encodable
from capture.errors import InputError

File = Annotated[Path, Argument(metavar="FILE", help="The export.")]
Names = Annotated[list[str] | None, Argument(metavar="[NAME]...", help="Only these people.")]
Login = Annotated[bool, Option("--login", help="The login service's gallery, instead of your own.")]


def export(
    file: File,
    names: Names = None,
    passphrase_file: PassphraseFile = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an earlier export.")] = False,
    gallery: GalleryPath = None,
    login: Login = False,
    root: Root = SYSTEM,
    as_json: AsJson = False,
) -> None:
    """Write people to a file that is encrypted with a passphrase."""
    from bodyprint.storage import archive
    from capture.storage.files import write_atomically
    from matching.gallery.store import Gallery

    _require_one_gallery(gallery, login, root)
    if file.exists() and not overwrite:
        raise InputError(f"{file} exists: add --overwrite to replace it")
    if file.exists() and not (file.is_file() and archive.is_export(_read(file))):
        raise InputError(f"{file} is not an earlier export, so it will not be replaced")
    if login:
        layout = layout_at(root)
        from bodyprint.login import client, protocol

        request = protocol.Export(tuple(names or ()), passphrase(passphrase_file, new=True))
        exported, data = client.call(layout, request, tuple[list[str], bytes])
    else:
        stored = Gallery(gallery_path(gallery))
        stored.require_anybody()
        people = stored.records([stored.require(name) for name in names] if names else None)
        exported = list(people)
        data = archive.pack("ordinary", people, passphrase(passphrase_file, new=True))
    write_atomically(file, data)
    emit(as_json, {"path": encodable(file), "people": exported}, f"Exported {', '.join(exported)} to {file}.")


def import_(
    file: File,
    names: Names = None,
    passphrase_file: PassphraseFile = None,
    force: Force = False,
    replace: Annotated[
        bool, Option("--replace", help="The file's people replace those of the same name.")
    ] = False,
    admin_key: AdminKey = None,
    admin_passphrase_file: Annotated[
        Path | None, Option(metavar="FILE", help="That key's passphrase, instead of asking.")
    ] = None,
    gallery: GalleryPath = None,
    login: Login = False,
    root: Root = SYSTEM,
    as_json: AsJson = False,
) -> None:
    """Add the people in an export. Without --replace, what is here stays, and is not added twice."""
    from bodyprint.storage import archive

    _require_one_gallery(gallery, login, root)
    if not archive.is_export(data := _read(file)):
        raise InputError(f"{file} is not a file that `bodyprint gallery export` wrote")
    secret = passphrase(passphrase_file, new=False)
    if login:
        layout = layout_at(root)
        from bodyprint.login import client, protocol

        results = client.call(
            layout,
            protocol.Import(
                tuple(names or ()),
                secret,
                data,
                force,
                replace,
                signing_key=signing_key(admin_key, admin_passphrase_file, "--admin-passphrase-file"),
            ),
            list[archive.Imported],
        )
    else:
        results = archive.restore(gallery, data, secret, names or [], force, replace)
    for each in results:
        outcome = (
            f"skipped, because {each.skipped}" if each.skipped else f"added {plural(each.added, 'enrolment')}"
        )
        emit(as_json, each, f"{each.name}: {outcome}")
    if any(each.skipped for each in results):
        tell("warning: not everybody was imported.")


def _require_one_gallery(gallery: Path | None, login: bool, root: Path) -> None:
    if login and gallery:
        raise InputError("give --login or --gallery, not both")
    if root != SYSTEM and not login:
        raise InputError("--root goes with --login")


def _read(file: Path) -> bytes:
    try:
        if file.stat().st_size > MAX_ARCHIVE_BYTES or not file.is_file():
            raise InputError(
                f"{file} is not an export: one is a file of at most {MAX_ARCHIVE_BYTES >> 20} MiB"
            )
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from error
