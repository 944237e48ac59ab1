"""Anny's full-resolution people, on our skeleton and in our axes. Needs torch."""

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial.transform import Rotation

from capture.arrays import F32, F64, Ints
from fitting.body.kinematics import skin
from fitting.body.rig import Body, Rig
from fitting.skeleton import FOREARM, JOINT, JOINTS, REST_LEG_ABDUCTION, SIDES, UPPER_ARM, joints_named

TO_CAMERA_AXES = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]], dtype=np.float32)
_ANNY_BONES = {
    "pelvis": "pelvis",
    "waist": "spine_01",
    "chest": "spine_03",
    "neck": "neck_01",
    "head": "head",
} | {
    f"{side}_{ours}": f"{theirs}_{side[0]}"
    for side in SIDES
    for ours, theirs in zip(
        ("collar", "shoulder", "elbow", "wrist", "hip", "knee", "ankle"),
        ("clavicle", "upperarm", "lowerarm", "hand", "thigh", "calf", "foot"),
        strict=True,
    )
}
# Too fine for a depth camera, or a sideways shift that no symmetric body has.
_UNUSED_CHANGES = (
    "ear-",
    "eye",
    "mouth-",
    "nose-",
    "cheek-",
    "trans-out",
    "angle-out",
    "foot-trans",
    "bulge",
    "navel-out",
)
_FINGER_CURL = np.radians(22)


class AnnySource:
    """Bodies from parameters: Anny's phenotypes, then its local changes with left and right tied."""

    def __init__(self) -> None:
        import anny
        import torch

        self.anny = anny.Anny(
            rig="game_engine", local_changes="default", phenotypes="all", extrapolate_phenotypes=True
        ).to(torch.float32)
        self.phenotypes: list[str] = self.anny.phenotype_labels
        labels = [label.removeprefix("l-").removeprefix("r-") for label in self.anny.local_change_labels]
        self.changes = sorted(
            {label for label in labels if not any(word in label for word in _UNUSED_CHANGES)}
        )
        self.tying = np.array([[label == change for label in labels] for change in self.changes], np.float32)

        faces = self.anny.faces.numpy()
        self.kept = _largest_piece(faces)
        self._bone = {name: index for index, name in enumerate(self.anny.bone_labels)}
        self.joint_bones = [self._bone[_ANNY_BONES[name]] for name in JOINTS]
        full_weights = np.zeros((int(self.kept.sum()), len(self._bone)), np.float32)
        np.add.at(
            full_weights,
            (np.arange(len(full_weights))[:, None], self.anny.vertex_bone_indices.numpy()[self.kept]),
            self.anny.vertex_bone_weights.numpy()[self.kept],
        )
        self._full_skinning = strongest_weights(full_weights)
        bones, weights = strongest_weights(full_weights @ self._merging())
        renumbered = (np.cumsum(self.kept) - 1)[faces[self.kept[faces].all(axis=1)]]
        self.rig = Rig(renumbered.astype(np.int32), bones, weights, {})
        neutral = np.r_[np.full(len(self.phenotypes), 0.5), np.zeros(len(self.changes))]
        neutral[self.phenotypes.index("age")] = 0.7
        self.rig.landmarks.update(self._find_landmarks(self.bodies(neutral[None])[0]))

    def bodies(self, parameters: F64) -> list[Body]:
        import torch

        phenotypes, changes = np.split(parameters.astype(np.float32), [len(self.phenotypes)], axis=1)
        with torch.no_grad():
            coefficients = self.anny.get_phenotype_blendshape_coefficients(
                **dict(zip(self.phenotypes, torch.from_numpy(phenotypes.T), strict=True)),
                local_changes=torch.from_numpy(changes @ self.tying),
            )
            rest = self.anny.get_rest_model(coefficients)
        return [
            self._at_rest(vertices[self.kept] @ TO_CAMERA_AXES.T, heads @ TO_CAMERA_AXES.T)
            for vertices, heads in zip(
                rest["rest_vertices"].numpy(), rest["rest_bone_heads"].numpy(), strict=True
            )
        ]

    def _merging(self) -> F32:
        """Which of our joints takes over each of Anny's bones."""
        merging = np.zeros((len(self._bone), len(JOINTS)), np.float32)
        for bone in range(len(self._bone)):
            owner = bone
            while owner > 0 and owner not in self.joint_bones:
                owner = self.anny.bone_parents[owner]
            merging[bone, self.joint_bones.index(owner) if owner > 0 else 0] = 1
        return merging

    def rest_transforms(self, heads: F32) -> F64:
        """Point everybody's limbs the same way, so that no pose is left in the shape, and relax the hands."""
        transforms = np.tile(np.eye(4), (len(heads), 1, 1))
        for name, bone in list(self._bone.items())[1:]:
            above = transforms[self.anny.bone_parents[bone]]
            rotvec = self._rest_correction(name, heads, above[:3, :3])
            local = np.eye(4)
            if rotvec is not None:
                local[:3, :3] = Rotation.from_rotvec(rotvec).as_matrix()
                local[:3, 3] = heads[bone] - local[:3, :3] @ heads[bone]
            transforms[bone] = above @ local
        return transforms

    def _at_rest(self, vertices: F32, heads: F32) -> Body:
        transforms = self.rest_transforms(heads)
        rest = skin(vertices, *self._full_skinning, np.ascontiguousarray(transforms[:, :3]), 1.0)
        joints = (np.einsum("bij,bj->bi", transforms[:, :3, :3], heads) + transforms[:, :3, 3])[
            self.joint_bones
        ]
        centre = joints[joints_named("pelvis", "neck", "knee")].mean(axis=0)
        return Body(self.rig, (rest - centre).astype(np.float32), joints - centre)

    def _rest_correction(self, name: str, heads: F32, above: F64) -> F64 | None:
        kind, side = name[:-2], name[-2:]
        mirror = np.array([1.0 if side == "_l" else -1.0, 1.0, 1.0])
        aims = {
            "upperarm": ("lowerarm", UPPER_ARM),
            "lowerarm": ("hand", FOREARM),
            "thigh": ("foot", (np.sin(REST_LEG_ABDUCTION), np.cos(REST_LEG_ABDUCTION), 0.02)),
        }
        if kind in aims:
            end, aim = aims[kind]
            now, wanted = heads[self._bone[end + side]] - heads[self._bone[name]], above.T @ (mirror * aim)
            axis = np.cross(now, wanted)
            size = np.linalg.norm(axis)
            return np.asarray(axis / size * np.arctan2(size, now @ wanted))
        if kind.startswith(("index", "middle", "ring", "pinky")):
            knuckles = heads[self._bone["pinky_01" + side]] - heads[self._bone["index_01" + side]]
            return np.asarray(knuckles / np.linalg.norm(knuckles) * _FINGER_CURL * mirror[0])
        return None

    def _find_landmarks(self, body: Body) -> dict[str, int]:
        x, y, z = body.vertices.T
        joint = dict(zip(JOINTS, body.joints, strict=True))

        def most(score: F32, among: np.ndarray) -> int:
            return int(np.where(among, score, -np.inf).argmax())

        def most_moved_by(change: str) -> int:
            index = 2 * self.anny.local_change_labels.index(change) - 2 * len(self.anny.local_change_labels)
            return int(self.anny.blendshapes[index].norm(dim=1).numpy()[self.kept].argmax())

        def near(values: F32, value: float, within: float = 0.012) -> np.ndarray:
            return np.asarray(np.abs(values - value) < within)

        midline, crown = near(x, 0, 0.002), y.min()
        shoulder, elbow = joint["left_shoulder"], joint["left_elbow"]
        landmarks = {
            "crown": int(y.argmin()),
            "nose": most(-z, midline & (self.rig.parts == JOINT["head"])),
            "forehead": most(-z, midline & near(y, crown + 0.075)),
            "cervicale": most(z, midline & near(y, joint["neck"][1] - 0.018)),
            "chest": most_moved_by("breast-point-incr"),
            "navel": most_moved_by("stomach-navel-out"),
            "crotch": most(y, midline),
            "buttock": most(z, (x > 0) & near(y, joint["left_hip"][1], 0.1)),
            "left_acromion": most(-y, near(x, shoulder[0] + 0.015) & near(z, shoulder[2], 0.02)),
            "left_radiale": most(
                x - y,
                near((body.vertices - elbow) @ np.array(UPPER_ARM), 0.01)
                & (x > 0.2)
                & near(y, elbow[1], 0.1),
            ),
            "left_kneecap": most(-z - 2 * np.abs(y - joint["left_knee"][1] - 0.025), x > 0),
            "left_calf": most(
                z, (self.rig.parts == JOINT["left_knee"]) & (y < joint["left_ankle"][1] - 0.15)
            ),
        }
        for side in SIDES:
            hand, foot = (self.rig.parts == JOINT[f"{side}_{name}"] for name in ("wrist", "ankle"))
            landmarks[f"{side}_fingertip"] = most(
                np.linalg.norm(body.vertices - joint[f"{side}_wrist"], axis=1), hand
            )
            landmarks[f"{side}_toe"] = most(-z, foot)
        return landmarks


def strongest_weights(dense: F32) -> tuple[Ints, F32]:
    """The four strongest bones of each row of (points, bones) weights, and their weights summing to one."""
    bones = np.argsort(-dense, axis=1, kind="stable")[:, :4]
    weights = np.take_along_axis(dense, bones, axis=1)
    weights[weights < 0.02] = 0
    return bones.astype(np.int32), (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _largest_piece(faces: Ints) -> np.ndarray:
    """The skin, without eyes and tongue."""
    size = int(faces.max()) + 1
    graph = coo_matrix(
        (np.ones(faces.size), (faces.ravel(), np.roll(faces, 1, axis=1).ravel())), (size, size)
    )
    _, pieces = connected_components(graph, directed=False)
    return np.asarray(pieces == np.bincount(pieces).argmax())
