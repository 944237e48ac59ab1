"""The options of every command that can open a page."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from bodyprint.errors import encodable
from capture.errors import InputError

if TYPE_CHECKING:
    from bodyprint.viewer.scans.scan_view import FailedSource, ScanView

_MOST_SCAN_VIEWS = 200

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


def page_title(source: str, sources: list[str]) -> str:
    """The file's name, or its whole path if another has that name too."""
    names = [Path(each).name for each in set(sources)]
    return encodable(source if names.count(Path(source).name) > 1 else Path(source).name)


def failure_notes(
    scan_views: list[ScanView | FailedSource], sources: list[str]
) -> Callable[[str, Exception], None]:
    def note(source: str, error: Exception) -> None:
        from bodyprint.viewer.scans.scan_view import FailedSource

        scan_views.append(FailedSource(page_title(source, sources), encodable(error)))

    return note


@contextmanager
def scan_page(
    view: bool, port: int | None, no_browser: bool, count: int
) -> Iterator[list[ScanView | FailedSource]]:
    """With `view`, shows what the block adds to the list, even if some sources were bad."""
    require_view(view, port=port, no_browser=no_browser)
    scan_views: list[ScanView | FailedSource] = []
    if not view:
        yield scan_views
        return
    if count > _MOST_SCAN_VIEWS:
        raise InputError(f"The page takes at most {_MOST_SCAN_VIEWS} sources.")
    from bodyprint.viewer.scans.page import show_scan_views
    from bodyprint.viewer.scans.scan_view import ScanView
    from bodyprint.viewer.web.access import listen

    with listen(port) as listener:  # first, so that a busy port costs no work
        failure = None
        try:
            yield scan_views
        except Exit as error:
            failure = error
        if any(isinstance(each, ScanView) for each in scan_views):
            show_scan_views(scan_views, listener, not no_browser)
        if failure:
            raise failure
