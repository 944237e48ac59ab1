"""PLY as programs really write it, put into the plain form that trimesh reads."""

import io
import re
import struct
from dataclasses import dataclass, field
from typing import Any

from trimesh.exchange.ply import load_ply

from capture.limits import require_few_elements

# A header's last line ends as the one before it did, since a binary body may begin with a line feed.
_HEADER_END = re.compile(rb"(\r\n|\r|\n)[ \t]*end_header[ \t]*(?:\1|\r?\n)")
_TYPES = "char uchar short ushort int uint float double"
_SIZED_TYPES = "int8 uint8 int16 uint16 int32 uint32 float32 float64 int64 uint64 float16"
_CODES = dict(zip(f"{_TYPES} {_SIZED_TYPES}".split(), 2 * "bBhHiIfd" + "qQe", strict=True))


@dataclass
class _Element:
    """Each property is its words: a type and a name, or "list", two types and a name."""

    name: str
    count: int
    properties: list[list[str]] = field(default_factory=list)


def read_ply(data: bytes) -> dict[str, Any]:
    """Its `vertices` and, if it has them, `faces` and `vertex_normals`."""
    end = _HEADER_END.search(data)
    if not end:
        raise ValueError("the header has no end")
    lines = [line.decode("latin-1").split() for line in data[: end.start()].splitlines()]
    [encoding] = [words[1] for words in lines if words[:1] == ["format"]]
    elements, body = _elements(lines), data[end.end() :]
    if encoding == "ascii":
        body = re.sub(rb"[\r\n]\s*", b"\n", body).strip()
        if body.count(b"\n") + 1 < sum(each.count for each in elements):
            raise ValueError("lines are missing")
        for words in (words for each in elements for words in each.properties):
            words[-2] = "double" if _CODES[words[-2]] in "ef" else words[-2]  # text may hold more digits
    else:
        body = _evenly_sized(memoryview(body), elements, ">" if "big" in encoding else "<")
    header = ["ply", f"format {encoding} 1.0"]
    for each in elements:
        header += [f"element {each.name} {each.count}", *(f"property {' '.join(p)}" for p in each.properties)]
    file = io.BytesIO("\n".join([*header, "end_header\n"]).encode() + body)
    return dict(load_ply(file, fix_texture=False, skip_materials=True))


def _elements(lines: list[list[str]]) -> list[_Element]:
    """Up to the last that matters. Edges, cameras and materials mostly come after."""
    elements: list[_Element] = []
    for words in filter(None, lines):
        if words[0] == "element":
            elements.append(_Element(words[1], require_few_elements(int(words[2]))))
        elif words[0] == "property":
            elements[-1].properties.append(words[1:])
    while elements[-1].name not in ("vertex", "face"):
        elements.pop()
    return [each for each in elements if each.count]


def _evenly_sized(body: memoryview, elements: list[_Element], order: str) -> bytes:
    """trimesh needs all rows of a binary element to be of one size, and Blender mixes triangles and quads."""
    parts: list[bytes | memoryview] = []
    for each in elements:
        lists = [words for words in each.properties if words[0] == "list"]
        codes = (f"B3{_CODES[words[2]]}" if words in lists else _CODES[words[0]] for words in each.properties)
        row = struct.calcsize(order + "".join(codes))
        rows: bytes | memoryview = body[: (size := row * each.count)]
        may_be_triangles = lists == each.properties[:1] and _CODES[lists[0][1]] in "bB"
        if lists and not (may_be_triangles and rows[::row] == b"\3" * each.count):
            rows, size = _as_triangles(body, each, order)
        if size > len(body):
            raise ValueError("rows are missing")
        parts, body = [*parts, rows], body[size:]
    return b"".join(parts)


def _as_triangles(rows: memoryview, element: _Element, order: str) -> tuple[bytes, int]:
    """Fans of each row's corners, and the bytes that the rows took. `element` is changed to match."""
    corners = next(words for words in element.properties if words[0] == "list" and "ind" in words[-1])
    layout = [
        (
            struct.Struct(order + _CODES[words[1]]) if words[0] == "list" else None,
            struct.calcsize(order + _CODES[words[-2]]),
            words is corners,
        )
        for words in element.properties
    ]
    triangles, count, at = bytearray(), 0, 0
    for _ in range(element.count):
        for counter, size, is_corners in layout:
            length = 1
            if counter:
                (length,), at = counter.unpack_from(rows, at), at + counter.size
            if not 0 <= length * size <= len(rows) - at:
                raise ValueError("rows are missing")
            for corner in range(at + size, at + (length - 1) * size, size) if is_corners else ():
                triangles += b"\3" + rows[at : at + size] + rows[corner : corner + 2 * size]
                count += 1
            at += length * size
    element.count, element.properties = count, [["list", "uchar", corners[-2], "vertex_indices"]]
    return bytes(triangles), at
