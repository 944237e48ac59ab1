"""The options of every command that can open a page."""

from pathlib import Path
from typing import Annotated

from typer import Option

from capture.errors import InputError

View = Annotated[bool, Option("--view", help="Show it in a browser, until Ctrl-C.")]
Port = Annotated[
    int | None,
    Option(min=0, max=65535, metavar="N", help="The page's port.  [default: 8642, or any free one]"),
]
NoBrowser = Annotated[bool, Option("--no-browser", help="Only print the page's link.")]
RecordTo = Annotated[
    Path | None,
    Option(
        exists=True,
        file_okay=False,
        writable=True,
        metavar="DIR",
        help="Where the page's Record button saves.  [default: here]",
    ),
]


def require_view(view: bool, **options: object) -> None:
    """Refuses options that would do nothing."""
    for name, value in options.items():
        if not view and value is not None and value is not False:
            raise InputError(f"--{name.replace('_', '-')} is an option of the page. Add --view.")
