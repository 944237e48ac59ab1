"""The options of every command that can open a page."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from capture.errors import InputError

if TYPE_CHECKING:
    from bodyprint.viewer.exhibit import Exhibit

_MOST_EXHIBITS = 200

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


@contextmanager
def exhibition(view: bool, port: int | None, no_browser: bool, count: int) -> Iterator[list[Exhibit]]:
    """With `view`, shows what the block adds to the list, even if some sources were bad."""
    require_view(view, port=port, no_browser=no_browser)
    exhibits: list[Exhibit] = []
    if not view:
        yield exhibits
        return
    if count > _MOST_EXHIBITS:
        raise InputError(f"The page takes at most {_MOST_EXHIBITS} sources.")
    from bodyprint.viewer.exhibit_page import show_exhibits
    from bodyprint.viewer.gate import listen

    with listen(port) as listener:  # first, so that a busy port costs no work
        failure = None
        try:
            yield exhibits
        except Exit as error:
            failure = error
        if exhibits:
            show_exhibits(exhibits, listener, not no_browser)
        if failure:
            raise failure
