"""MakeHuman's garments, bound to our skin so that any body can wear them.

A `.mhclo` places each vertex on MakeHuman's base mesh, mostly on helper vertices that our bodies lack. So a
garment is put on that mesh once, and then tied to the skin nearby. That needs Anny; the result loads without.
"""

from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from capture.arrays import F64, Ints
from fitting.body.model import load_model
from training.paths import BUILD, DATA
from training.population import anny_source
from training.simulator.garments import Collection, Garment

_ANCHORS = 12
_TO_OUR_AXES = np.array([0.1, -0.1, -0.1])  # from decimetres, y up
_FIELDS = ("faces", "anchors", "shares", "offsets", "covered")


@cache
def collection(held_out: bool = False) -> Collection:
    """Every third garment of each kind is `held_out`, and nothing is trained on those."""
    path = BUILD / "garments.npz"
    if not path.exists():
        _bind_all(path)
    with np.load(path) as stored:
        names = sorted({key.partition(".")[0] for key in stored.files})
        garments = [Garment(name, *(stored[f"{name}.{field}"] for field in _FIELDS)) for name in names]
    kinds = ([each for each in garments if each.kind == kind] for kind in ("suit", "shoes", "hat", "hair"))
    return Collection(
        *(tuple(each for at, each in enumerate(kind) if (at % 3 == 2) == held_out) for kind in kinds)
    )


def _bind_all(path: Path) -> None:
    source = anny_source()
    base, _ = _read_obj(Path(str(files("anny") / "data/mpfb2/3dobjs/base.obj")))
    on_skin = source.anny.base_mesh_vertex_indices.numpy()[source.kept]
    skin = base[on_skin] * _TO_OUR_AXES
    tree, turns, arrays = KDTree(skin), _turns_to_rest(skin), dict[str, np.ndarray]()
    for file in sorted((DATA / "garments").glob("*/*/*.mhclo")):
        vertices, faces, deleted = _worn_by(base, file)
        gaps, anchors = tree.query(vertices := vertices * _TO_OUR_AXES, _ANCHORS)
        shares = np.exp(-np.square(gaps / (gaps[:, :1] + 0.005)))
        shares /= shares.sum(axis=1, keepdims=True)
        offsets = np.einsum("vk,vkij,vkj->vi", shares, turns[anchors], vertices[:, None] - skin[anchors])
        values = faces, anchors.astype(np.int32), *(each.astype(np.float32) for each in (shares, offsets))
        named = zip(_FIELDS, (*values, np.isin(on_skin, deleted)), strict=True)
        arrays |= {f"{file.stem}.{field}": value for field, value in named}
    if not arrays:
        raise SystemExit(f"MakeHuman's garments are needed in {DATA / 'garments'}: see docs/research.md.")
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(draft := path.with_suffix(".draft.npz"), allow_pickle=False, **arrays)
    draft.replace(path)


def _turns_to_rest(skin: F64) -> F64:
    """How the skin round each vertex turns between the base mesh's pose and our rest pose."""
    model = load_model()
    parts = [model.rig.parts == joint for joint in range(len(model.mean_joints))]
    centred = [[each[part] - each[part].mean(axis=0) for each in (model.mean, skin)] for part in parts]
    turns = np.array([Rotation.align_vectors(*pair)[0].as_matrix() for pair in centred])
    return np.asarray(np.einsum("vk,vkij->vij", model.rig.weights, turns[model.rig.bones]))


def _worn_by(base: F64, file: Path) -> tuple[F64, Ints, list[int]]:
    """The garment's vertices and faces on the base mesh, and the base vertices that it covers."""
    lines = [line.split() for line in file.read_text(encoding="utf-8").splitlines()]
    header = {words[0]: words[1:] for words in lines if words and not words[0].isdigit()}
    scales = np.array(
        [
            abs(base[int(one), axis] - base[int(other), axis]) / float(length)
            for axis, (one, other, length) in enumerate(header[f"{name}_scale"] for name in "xyz")
        ]
    )
    _, faces = _read_obj(file.with_name(header["obj_file"][0]))
    end = lines.index(["delete_verts"]) if "delete_verts" in header else len(lines)
    vertices = [
        base[int(words[0])]
        if len(words) == 1
        else np.array(words[3:6], float) @ base[list(map(int, words[:3]))]
        + np.array(words[6:], float) * scales
        for words in lines[:end]
        if words and words[0].isdigit()
    ]
    runs = " ".join(word for words in lines[end + 1 :] for word in words).replace(" - ", "-").split()
    ends = [list(map(int, run.split("-"))) for run in runs]
    return np.array(vertices), faces, [at for each in ends for at in range(each[0], each[-1] + 1)]


def _read_obj(file: Path) -> tuple[F64, Ints]:
    """A mesh library would split the vertices at texture seams, and a `.mhclo` goes by their order."""
    lines = [line.split() for line in file.read_text(encoding="utf-8").splitlines()]
    polygons = [
        [int(word.partition("/")[0]) - 1 for word in words[1:]] for words in lines if words[:1] == ["f"]
    ]
    faces = [(each[0], *each[at : at + 2]) for each in polygons for at in range(1, len(each) - 1)]
    return np.array([words[1:4] for words in lines if words[:1] == ["v"]], float), np.array(faces, np.int32)
