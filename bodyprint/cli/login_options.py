"""What the commands that concern the login service share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from bodyprint.cli.output import plural
from bodyprint.storage.secret_file import read_secret
from capture.errors import InputError

if TYPE_CHECKING:
    from bodyprint.login.layout import Layout
    from bodyprint.login.protocol import PassRate

Account = Annotated[str, Argument(metavar="ACCOUNT", help="The name of a Linux account.")]
Root = Annotated[
    Path,
    Option("--root", metavar="DIR", help="A private folder that stands in for /, for trying things out."),
]
DryRun = Annotated[bool, Option("--dry-run", help="Show the changes, and make none.")]
Yes = Annotated[bool, Option("--yes", help="Do not ask for confirmation.")]
AdminKey = Annotated[
    Path | None,
    Option(metavar="FILE", envvar="BODYPRINT_ADMIN_KEY", help="In an office: the key that signs the change."),
]
PassphraseFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="Read the passphrase from this file's first line, instead of asking."),
]
SYSTEM = Path("/")
_OPTION = "--passphrase-file"


def layout_at(root: Path) -> Layout:
    if sys.platform != "linux":
        raise InputError("office login needs Linux")
    from bodyprint.login.layout import Layout

    if not root.is_dir():
        raise InputError(f"--root {root} is not a folder")
    return Layout(root.resolve())


def passphrase(
    file: Path | None, new: bool = False, prompt: str = "Passphrase", option: str = _OPTION
) -> str:
    if file:
        return read_secret(file)
    if not sys.stdin.isatty():
        raise InputError(f"there is no terminal to ask for the passphrase: give {option}")
    return str(typer.prompt(prompt, hide_input=True, confirmation_prompt=new, err=True))


def signing_key(admin_key: Path | None, passphrase_file: Path | None, option: str = _OPTION) -> bytes | None:
    if admin_key is None:
        return None
    from bodyprint.office.keys import read_signing_key

    return read_signing_key(
        admin_key, passphrase(passphrase_file, prompt="Passphrase of the administrator's key", option=option)
    )


def confirm(question: str, otherwise: str) -> None:
    """`otherwise` says how to answer where there is no terminal."""
    if not sys.stdin.isatty():
        raise InputError(f"nothing was changed: {otherwise}")
    if not typer.confirm(question, err=True):
        raise InputError("nothing was changed")


def pass_rate_text(rate: PassRate) -> str:
    text = f"{rate.account}: no logins yet"
    if rate.pass_rate is not None:
        text = (
            f"{rate.account}: passed {rate.passed} of {plural(rate.attempts, 'login')} ({rate.pass_rate:.0%})"
        )
    if rate.failures:
        text += f"; failed: {', '.join(f'{count} {code}' for code, count in rate.failures.items())}"
    return text + (f"; passed {rate.tests_passed} of {plural(rate.tests, 'test')}" if rate.tests else "")
