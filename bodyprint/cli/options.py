"""Arguments and options that several commands share."""

import functools
import inspect
import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from capture.errors import InputError

if TYPE_CHECKING:
    from capture.sources import SourceOptions
    from capture.zone import Zone

_KINDS = (
    "kinect[:SERIAL], a .mcap or .mkv recording, a 16-bit image, a folder of them, or a .npy, .npz or .mat"
)

Name = Annotated[str, Argument(metavar="NAME", help="The person's name.")]
OneSource = Annotated[str, Argument(metavar="SOURCE", help=f"{_KINDS}.")]
Sources = Annotated[list[str], Argument(metavar="SOURCE", help=f"Each is {_KINDS}.")]
SourcesOrLive = Annotated[
    list[str] | None, Argument(metavar="SOURCE", help=f"Each is {_KINDS}.  [default: kinect]")
]
GalleryPath = Annotated[Path | None, Option("--gallery", help="The gallery file, instead of your own.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON Lines.")]
Jobs = Annotated[int, Option("--jobs", "-j", min=1, max=64, metavar="N", help="Sources to work on at once.")]
StrangerRate = Annotated[
    float, Option(metavar="CHANCE", help="The chance that a stranger's visit is given a name.")
]
ZoneText = Annotated[
    str | None,
    Option(
        "--zone", metavar="NEAR,FAR,LEFT,RIGHT", help="Where the subject stands, in metres from the sensor."
    ),
]


def _numbers(text: str, option: str, layout: str) -> tuple[float, float, float, float]:
    try:
        a, b, c, d = map(float, text.split(","))
    except ValueError:
        a = b = c = d = math.nan
    if not math.isfinite(a + b + c + d):
        raise InputError(f"{option} takes four numbers, {layout}, not {text!r}.")
    return a, b, c, d


def zone_from(text: str | None) -> "Zone":
    from capture.zone import Zone

    return Zone() if text is None else Zone(*_numbers(text, "--zone", "near,far,left,right"))


def _source_options(
    *,
    start: Annotated[
        float | None, Option(metavar="SECONDS", help="Start this long after the first frame.")
    ] = None,
    end: Annotated[
        float | None, Option(metavar="SECONDS", help="Stop this long after the first frame.")
    ] = None,
    intrinsics: Annotated[
        str | None, Option(metavar="FX,FY,CX,CY", help="The camera of images and arrays, in pixels.")
    ] = None,
    depth_scale: Annotated[
        float | None, Option(metavar="UNITS", help="Depth units per metre in images and arrays: 1000 is mm.")
    ] = None,
    depth_mode: Annotated[
        str | None, Option(metavar="MODE", help="The live sensor's: {N,W}FOV_UNBINNED or {N,W}FOV_2X2BINNED.")
    ] = None,
) -> "SourceOptions":
    from capture.sources import SourceOptions

    camera = None if intrinsics is None else _numbers(intrinsics, "--intrinsics", "fx,fy,cx,cy")
    return SourceOptions(camera, depth_scale, start, end, depth_mode=depth_mode or SourceOptions.depth_mode)


def reads_sources(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options of `_source_options`, and hands it their result as `options`."""
    shared = inspect.signature(_source_options).parameters
    own = [each for each in inspect.signature(command).parameters.values() if each.name != "options"]

    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        options = _source_options(**{name: arguments.pop(name) for name in shared})
        command(options=options, **arguments)

    parameters = [*own, *shared.values()]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options
