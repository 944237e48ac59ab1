"""The body model as a shop's mannequin: its build, but no face or anatomy, and a colour for each part."""

from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from bodyprint.viewer.graphics.palette import Colour
from bodyprint.viewer.scene3d.cutting import Piece
from capture.arrays import F32, F64, Ints
from fitting.body.model import COEFFICIENTS, SHAPE_SIZE, BodyModel, load_model
from fitting.body.rig import Body
from fitting.skeleton import JOINT, JOINTS, joints_named

_COLOUR_OF_PART: dict[tuple[str, ...], Colour] = {
    ("neck", "head"): (236, 240, 248),
    ("chest", "collar"): (60, 150, 245),
    ("pelvis", "waist"): (105, 105, 235),
    ("shoulder",): (45, 205, 215),
    ("elbow",): (150, 235, 215),
    ("hip",): (175, 115, 240),
    ("knee",): (240, 135, 205),
    ("wrist", "ankle"): (236, 240, 248),
}
# Detail below about this size is smoothed away. Fingers and toes would not survive as much as a face.
_DETAIL_M = {
    ("head",): 0.022,
    ("neck",): 0.018,
    ("pelvis", "waist", "chest"): 0.028,
    ("wrist", "ankle"): 0.004,
}
_OTHER_DETAIL_M = 0.012
_FEATURE_AREA_M2 = 1.2e-5
_SEAM_M = 0.02
_OVERLAP = 0.02  # or a pinhole is left where three parts meet


class Mannequin:
    def __init__(self) -> None:
        self._model = model = load_model()
        self.rest = model.mean
        weights = np.zeros((len(model.mean), len(JOINTS)))
        np.add.at(weights, (np.arange(len(weights))[:, None], model.rig.bones), model.rig.weights)
        features = _features(model)
        area, stiffness = _area_and_stiffness(_filled(model, features), model.faces)
        self._pull = np.where(features, 0, area)[:, None]

        detail = np.full(len(JOINTS), _OTHER_DETAIL_M)
        for joints, size in _DETAIL_M.items():
            detail[joints_named(*joints)] = size
        # Bending, unlike tension, is resisted without shrinking the limbs.
        bending = stiffness @ sparse.diags_array((weights @ detail) ** 4 / area) @ stiffness
        self._smoother = splu((sparse.diags_array(self._pull[:, 0]) + bending).tocsc())

        shares = np.stack([weights[:, joints_named(*part)].sum(axis=1) for part in _COLOUR_OF_PART], axis=1)
        shares = splu((sparse.diags_array(area) + _SEAM_M**2 * stiffness).tocsc()).solve(
            area[:, None] * shares
        )
        whole = Piece.whole(model.faces, len(weights))
        self.parts = [
            (whole.where(shares[:, part] - np.delete(shares, part, axis=1).max(axis=1) + _OVERLAP), colour)
            for part, colour in enumerate(_COLOUR_OF_PART.values())
        ]

    def smoothed(self, vertices: F32) -> F32:
        """Any vertices of the body model, at rest or posed."""
        return np.asarray(self._smoother.solve(self._pull * vertices), np.float32)

    def posed(self, pose: F64, coefficients: F32) -> F32:
        """Dressed, since that is the surface which the sensor saw."""
        (mean, basis), model = self._smoothed_shapes, self._model
        joints = model.mean_joints + model.joint_basis @ coefficients
        return Body(model.rig, (mean + coefficients @ basis).reshape(-1, 3), joints).posed(pose)[0]

    @cached_property
    def _smoothed_shapes(self) -> tuple[F32, F32]:
        """Smoothing is linear, so doing it once to each coefficient's effect serves every frame."""
        steps = np.eye(COEFFICIENTS + 1, COEFFICIENTS, k=-1)
        bodies = [self._model.body(step[:SHAPE_SIZE], step[SHAPE_SIZE:]).vertices for step in steps]
        shapes = np.array([self.smoothed(vertices).ravel() for vertices in bodies])
        return shapes[0], shapes[1:] - shapes[0]


@cache
def load_mannequin() -> Mannequin:
    return Mannequin()


def _features(model: BodyModel) -> NDArray[np.bool_]:
    """Eyes, nose, mouth and ears: in and around the head's fine mesh, and the cavities behind it."""
    area, _ = _area_and_stiffness(model.mean, model.faces)
    is_fine, links = (area < _FEATURE_AREA_M2) & (model.rig.parts == JOINT["head"]), _links(model)
    is_plain = links @ (links @ is_fine) == 0
    _, islands = connected_components(links[is_plain][:, is_plain])
    is_plain[is_plain.copy()] = islands == np.bincount(islands).argmax()
    return np.asarray(~is_plain)


def _filled(model: BodyModel, hole: NDArray[np.bool_]) -> F32:
    """The mean body with a taut skin over those vertices. Merely smoothed, a cavity would crease."""
    links, vertices = _links(model)[hole], model.mean.copy()
    tension = sparse.diags_array(links.sum(axis=1)) - links[:, hole]
    vertices[hole] = splu(tension.tocsc()).solve(links[:, ~hole] @ vertices[~hole])
    return vertices


def _links(model: BodyModel) -> sparse.csr_array:
    edges = model.rig.edges
    one_way = sparse.coo_array((np.ones(len(edges)), edges.T), shape=(len(model.mean),) * 2)
    return (one_way + one_way.T).tocsr()


def _area_and_stiffness(vertices: F32, faces: Ints) -> tuple[F64, sparse.csr_array]:
    """Each vertex's share of the surface, and the cotangent Laplacian."""
    corners = vertices[faces].astype(np.float64)
    forward, backward = np.roll(corners, -1, axis=1) - corners, np.roll(corners, -2, axis=1) - corners
    twice_area = np.maximum(np.linalg.norm(np.cross(forward, backward), axis=2), 1e-12)
    cotangents = (forward * backward).sum(axis=2) / twice_area
    opposite = np.roll(faces, -1, axis=1).ravel(), np.roll(faces, -2, axis=1).ravel()
    links = sparse.coo_array((cotangents.ravel() / 2, opposite), shape=(len(vertices),) * 2).tocsr()
    links = links + links.T
    area = np.bincount(faces.ravel(), twice_area.ravel() / 6).astype(np.float64)
    return area, sparse.diags_array(links.sum(axis=1)) - links
