"""What the inspection commands' results have in common."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from bodyprint.viewer.scans.scan_view import ScanView

type Record = dict[str, Any]
type Shown = tuple[Record, ScanView | None]
Picture = Annotated[bool, Option("--picture", help="With --out, draw a .png as well.")]
