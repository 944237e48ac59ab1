"""What the inspection commands' results have in common."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from bodyprint.viewer.exhibit import Exhibit

type Record = dict[str, Any]
type Shown = tuple[Record, Exhibit | None]
Picture = Annotated[bool, Option("--picture", help="With --out, draw a .png as well.")]
