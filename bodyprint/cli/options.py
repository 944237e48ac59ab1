"""Arguments and options that several commands share. Typer cannot see through a `type` statement."""

import functools
import inspect
import math
from annotationlib import Format
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from capture.errors import InputError

if TYPE_CHECKING:
    from capture.sources import SourceOptions
    from capture.zone import Zone

_KINDS = (
    "kinect[:SERIAL], realsense[:SERIAL], a .mcap, .mkv, .bag or .db3 recording, a 16-bit image, a folder of "
    "them, or a .npy, .npz or .mat"
)
_SCAN = "a 3D scan (.ply, .obj, .off, .stl or .pcd)"
_UNITS_PER_METRE = {"m": 1.0, "cm": 100.0, "mm": 1000.0, "in": 1 / 0.0254}

Name = Annotated[str, Argument(metavar="NAME", help="The person's name.")]
OneSource = Annotated[str, Argument(metavar="SOURCE", help=f"{_KINDS}.")]
Sources = Annotated[list[str], Argument(metavar="SOURCE", help=f"Each is {_KINDS}.")]
Scans = Annotated[list[str], Argument(metavar="SCAN", help=f"Each is {_SCAN}.")]
SourceOrScan = Annotated[str, Argument(metavar="SOURCE", help=f"{_KINDS}, or {_SCAN}.")]
SourcesOrScans = Annotated[list[str], Argument(metavar="SOURCE", help=f"Each is {_KINDS}, or {_SCAN}.")]
SourcesOrLive = Annotated[
    list[str] | None, Argument(metavar="SOURCE", help=f"Each is {_KINDS}, or {_SCAN}.  [default: the sensor]")
]
Units = Annotated[
    Literal["m", "cm", "mm", "in"] | None, Option(help="The same by name. A scan's size usually tells.")
]
DepthScale = Annotated[
    float | None, Option(metavar="UNITS", help="Units per metre in images, arrays and scans: 1000 is mm.")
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


def zone_from(text: str | None) -> Zone:
    from capture.zone import Zone

    return Zone() if text is None else Zone(*_numbers(text, "--zone", "near,far,left,right"))


def units_per_metre(units: str | None, depth_scale: float | None) -> float | None:
    if units and depth_scale is not None:
        raise InputError("--units and --depth-scale say the same thing: give one of them.")
    return _UNITS_PER_METRE[units] if units else depth_scale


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
    depth_scale: DepthScale = None,
    units: Units = None,
    depth_mode: Annotated[
        str | None,
        Option(metavar="MODE", help="A Kinect's or Femto's: {N,W}FOV_UNBINNED or {N,W}FOV_2X2BINNED."),
    ] = None,
    rotate: Annotated[
        int, Option(metavar="90|180|270", help="Turn the image clockwise to upright.", show_default=False)
    ] = 0,
    topic: Annotated[
        str | None, Option(metavar="NAME", help="A ROS bag's depth topic, if it has several.")
    ] = None,
) -> SourceOptions:
    from capture.sources import SourceOptions

    camera = None if intrinsics is None else _numbers(intrinsics, "--intrinsics", "fx,fy,cx,cy")
    return SourceOptions(
        camera,
        units_per_metre(units, depth_scale),
        start,
        end,
        depth_mode=depth_mode or SourceOptions.depth_mode,
        rotate=rotate,
        topic=topic,
    )


def reads_sources(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options of `_source_options`, and hands it their result as `options`."""
    shared, given = (  # SourceOptions is imported only for type checking
        inspect.signature(each, annotation_format=Format.FORWARDREF).parameters
        for each in (_source_options, command)
    )
    own = [each for each in given.values() if each.name != "options"]

    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        options = _source_options(**{name: arguments.pop(name) for name in shared})
        command(options=options, **arguments)

    parameters = [*own, *shared.values()]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options


Force = Annotated[bool, Option("--force", help="Add a body even if it seems not to be this person's.")]
EnrolmentId = Annotated[
    str | None, Option(metavar="ID", help="Erase only this one. `list` with the name shows the ids.")
]
