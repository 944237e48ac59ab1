"""What the commands that concern the login service share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from bodyprint.cli.output import plural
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
SYSTEM = Path("/")


def layout_at(root: Path) -> Layout:
    if sys.platform != "linux":
        raise InputError("office login needs Linux")
    from bodyprint.login.layout import Layout

    if not root.is_dir():
        raise InputError(f"--root {root} is not a folder")
    return Layout(root.resolve())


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
