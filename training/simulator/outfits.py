"""Clothes, shoes and hair, as outward offsets of a body's own surface."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import coo_matrix, csr_matrix

from capture.arrays import F32, F64
from fitting.body.rig import Body, Rig, unit
from fitting.skeleton import JOINT, SIDES, joints_named
from training.simulator import wardrobe
from training.simulator.garments import Collection, Garment, dressed_rig
from training.simulator.wardrobe import Range

_JOINT_CENTRE_ERROR = 0.007


@dataclass(frozen=True, eq=False)
class Person:
    """What stays the same from day to day."""

    body: Body
    female: bool
    hair: float
    long_hair: bool
    habits: int  # seeds their posture

    @classmethod
    def draw(cls, body: Body, female: bool, rng: np.random.Generator) -> Person:
        # Real joints turn about other centres than a model's, so real fits depend on the pose.
        joints = body.joints + rng.normal(0, _JOINT_CENTRE_ERROR, body.joints.shape)
        long_hair = bool(rng.random() < wardrobe.LONG_HAIR_CHANCE[female])
        hair = rng.uniform(*wardrobe.HAIR)
        return cls(Body(body.rig, body.vertices, joints), female, hair, long_hair, int(rng.integers(2**31)))


@dataclass(frozen=True, eq=False)
class Outfit:
    """One day's look. `slack` is how far cloth stands off each vertex; `skirt` how far one hangs."""

    person: Person
    offsets: F32
    slack: F32
    normals: F32
    scalp: NDArray[np.bool_]
    skirt: float
    garments: tuple[Garment, ...] = ()
    looseness: float = 1.0  # scales how far a suit stands off the skin

    def spread(self, on_skin: F32) -> F32:
        """Values at the skin's vertices, followed by those at the garments'."""
        return np.concatenate([on_skin, *(each.binding @ on_skin for each in self.garments)])

    def worn(self, rng: np.random.Generator) -> Body:
        """The dressed body, with folds that fall differently on every call."""
        body = self.person.body
        waves = rng.normal(size=(3, 6)) * rng.uniform(6, 28, 6) * np.array([[1.3], [0.6], [1.3]])
        folds = np.sin((body.vertices @ waves + rng.uniform(0, 7, 6)).astype(np.float32)) @ np.full(
            6, 3**-0.5, np.float32
        )
        height = np.minimum(self.slack, 0.02) * np.float32(rng.uniform(*wardrobe.FOLDS)) * folds
        dressed = Body(body.rig, body.vertices + self.offsets + height[:, None] * self.normals, body.joints)
        if self.garments:
            vertices = self.spread(dressed.vertices)
            vertices[len(body.vertices) :] += np.concatenate(
                [each.offsets * (self.looseness if each.kind == "suit" else 1) for each in self.garments]
            )
            dressed = Body(dressed_rig(body.rig, self.garments), vertices, body.joints)
        return _with_skirt(dressed, self.skirt) if self.skirt else dressed


def dress(person: Person, rng: np.random.Generator, variation: float = 1.0, held_out: bool = False) -> Outfit:
    """Draw an outfit. `variation` widens every range about its middle; `held_out` adds unseen garments."""

    def draw(limits: Range) -> float:
        middle = sum(limits) / 2
        return max(0.0, middle + variation * (rng.uniform(*limits) - middle))

    def choose[Kind: (wardrobe.Top, wardrobe.Bottom)](garments: tuple[Kind, ...]) -> Kind:
        allowed = [
            garment
            for garment in garments
            if (held_out or not garment.held_out) and (person.female or not getattr(garment, "skirt", False))
        ]
        shares = np.array([garment.share for garment in allowed])
        return allowed[rng.choice(len(allowed), p=shares / shares.sum())]

    tailor, top, bottom = _Tailor(person.body), choose(wardrobe.TOPS), choose(wardrobe.BOTTOMS)
    length = draw(bottom.length)
    tailor.trousers(draw(bottom.ease), draw(bottom.taper), length)
    tailor.top(
        draw(top.ease), draw(top.taper), draw(top.hem), 1.0 if rng.random() < top.long_sleeves else 0.33
    )
    tailor.bridge_hollows()
    slack = np.linalg.norm(tailor.offsets, axis=1)
    heels = person.female and rng.random() < wardrobe.HEELS_CHANCE
    tailor.shoes(draw(wardrobe.SHOE_EASE), draw(wardrobe.HEELS if heels else wardrobe.SOLE))
    scalp = tailor.hair(
        person.hair * np.exp(rng.normal(0, wardrobe.HAIR_DAILY_CHANGE * variation)),
        loose=person.long_hair and rng.random() > wardrobe.HAIR_TIED_UP_CHANCE,
    )
    skirt = max(draw(top.tails) if top.tails else 0.0, 0.8 * length - 0.08 if bottom.skirt else 0.0)
    return Outfit(person, tailor.offsets, slack, tailor.normals, scalp, skirt)


def dress_from(collection: Collection, person: Person, rng: np.random.Generator) -> Outfit:
    """A modelled suit and shoes. The hairstyle is the person's own, and now and then a hat covers it."""
    suits = [each for each in collection.suits if person.female or not each.name.startswith("female")]
    styles = [each for each in collection.hairstyles if each.is_long_hair == person.long_hair]
    own = np.random.default_rng(round(person.hair * 1e9)).integers(len(styles))
    suit, shoes = (each[rng.integers(len(each))] for each in (suits, list(collection.shoes)))
    garments = [suit, shoes, styles[own]]
    if collection.hats and rng.random() < wardrobe.HAT_CHANCE:
        garments.append(collection.hats[rng.integers(len(collection.hats))])
    tailor = _Tailor(person.body)
    scalp = [tailor.hair(0.0, loose=False), *(np.full(len(e.anchors), e.kind == "hair") for e in garments)]
    looseness = rng.uniform(*wardrobe.LOOSENESS)
    slack = (suit.covered * wardrobe.SUIT_SLACK * looseness).astype(np.float32)
    return Outfit(
        person, tailor.offsets, slack, tailor.normals, np.concatenate(scalp), 0.0, tuple(garments), looseness
    )


class _Tailor:
    """Builds up the offsets, layer by layer; the outermost layer shows."""

    def __init__(self, body: Body) -> None:
        self.body, self.offsets = body, np.zeros_like(body.vertices)
        self.at = {name: body.vertices[index] for name, index in body.rig.landmarks.items()}
        self.y = body.vertices[:, 1]
        self.normals = _smooth_normals(body)

    def trousers(self, ease: float, taper: float, length: float) -> None:
        self._layer(self._share("pelvis", "waist") * _ramp(self.y - self.at["navel"][1], 0.03), ease)
        for side in SIDES:
            self._limb(side, ("hip", "knee"), "ankle", ease, taper, length)

    def top(self, ease: float, taper: float, hem: float, sleeves: float) -> None:
        hem_y = self.at["navel"][1] + hem * (self.at["crotch"][1] - self.at["navel"][1])
        cover = self._share("pelvis", "waist", "chest", "collar", "hip") * _ramp(hem_y - self.y, 0.03)
        spine = self.body.joints[JOINT["chest"]] + (0, 0, -0.03)
        below_armpits = _ramp(self.y - self.at["chest"][1] + 0.13, 0.08)
        self._layer(cover, ease, self._hang(cover * below_armpits, spine, np.array([0.0, 1.0, 0.0]), taper))
        for side in SIDES:
            self._limb(side, ("shoulder", "elbow"), "wrist", ease, 0.06 + taper / 2, sleeves)

    def bridge_hollows(self) -> None:
        """Cloth is taut: it hides creases and the relief of muscle."""
        covered = np.flatnonzero(self.offsets.any(axis=1))
        smooth, normals = _smoothing(self.body.rig)[covered], self.normals[covered]
        cloth = self.body.vertices + self.offsets
        for _ in range(20):
            outward = np.einsum("ij,ij->i", smooth @ cloth - cloth[covered], normals)
            cloth[covered] += normals * np.maximum(outward, 0)[:, None]
        cloth[covered] = smooth @ cloth
        self.offsets = cloth - self.body.vertices

    def shoes(self, ease: float, sole: float) -> None:
        foot = self._share("ankle")
        self._layer(foot * _ramp(self.y.max() - self.y, 0.02), ease)
        self.offsets[:, 1] += foot * _ramp(self.y - self.y.max() + 0.035, 0.02) * sole

    def hair(self, thickness: float, loose: bool) -> NDArray[np.bool_]:
        brow, z = self.at["forehead"], self.body.vertices[:, 2]
        hairline = brow[1] - 0.03 + 0.8 * (z - brow[2])
        scalp = self._share("head") * _ramp(hairline - self.y, 0.025)
        self._layer(scalp, thickness)
        if loose:
            cover = (
                self._share("head", "neck") * _ramp(z - brow[2] - 0.05, 0.04) * _ramp(self.y - brow[1], 0.03)
            )
            hang = self._hang(cover, self.body.joints[JOINT["head"]], np.array([0.0, 1.0, 0.0]), 0.08)
            self._layer(cover, thickness * 0.6, hang)
        return scalp > 0.5

    def _limb(
        self, side: str, parts: tuple[str, str], end: str, ease: float, taper: float, length: float
    ) -> None:
        root, middle, tip = (self.body.joints[JOINT[f"{side}_{name}"]] for name in (*parts, end))
        along = (self.body.vertices - root) @ (tip - root) / np.sum((tip - root) ** 2)
        cover = self._share(*(f"{side}_{part}" for part in parts)) * _ramp(length - along, 0.05)
        lower = _ramp(along - 0.45, 0.1)[:, None]
        upper_hang = self._hang(cover * _ramp(along - 0.15, 0.12), root, middle - root, taper)
        lower_hang = self._hang(cover * _ramp(along - 0.36, 0.06), middle, tip - middle, taper)
        self._layer(cover, ease, upper_hang * (1 - lower) + lower_hang * lower)

    def _hang(self, cover: F32, origin: F64, axis: F64, taper: float) -> F32:
        """The radial offsets that make cloth hang from what is above it and bridge hollows."""
        chosen = np.flatnonzero(cover > 0.05)
        axis = axis / np.linalg.norm(axis)
        along = (self.body.vertices[chosen] - origin) @ axis
        outward = self.body.vertices[chosen] - origin - along[:, None] * axis
        radius = np.linalg.norm(outward, axis=1)
        outward /= radius[:, None]
        gain = _draped_radius(outward, radius, along, cover[chosen] > 0.7, taper) - radius
        hang = np.zeros_like(self.offsets)
        hang[chosen] = outward * (np.minimum(gain, 0.045) * cover[chosen])[:, None]
        return hang

    def _layer(self, cover: F32, ease: float, hang: F32 | float = 0.0) -> None:
        layer = self.normals * (cover * ease)[:, None] + hang
        outermost = np.einsum("ij,ij->i", layer, layer) > np.einsum("ij,ij->i", self.offsets, self.offsets)
        self.offsets[outermost] = layer[outermost]

    def _share(self, *joints: str) -> F32:
        return _share(self.body.rig, joints)


@lru_cache(maxsize=64)
def _share(rig: Rig, joints: tuple[str, ...]) -> F32:
    return np.asarray((rig.weights * np.isin(rig.bones, joints_named(*joints))).sum(axis=1))


@lru_cache(maxsize=2)
def _smooth_normals(body: Body) -> F32:
    normals, smooth = body.rig.normals(body.vertices), _smoothing(body.rig)
    for _ in range(8):
        normals = smooth @ normals
    return unit(normals.astype(np.float32))


def _ramp(values: F32 | F64, width: float) -> F32:
    return np.clip(values / width, 0, 1).astype(np.float32)


@njit(cache=True, fastmath=True)
def _draped_radius(outward: F64, radius: F64, along: F64, bears: NDArray[np.bool_], taper: float) -> F64:
    draped = radius.copy()
    for j in np.flatnonzero(bears):
        for i in range(len(radius)):
            apart = 1 - (
                outward[i, 0] * outward[j, 0] + outward[i, 1] * outward[j, 1] + outward[i, 2] * outward[j, 2]
            )
            drop = along[i] - along[j]
            draped[i] = max(draped[i], radius[j] * (1 - 3 * apart) - max(taper * drop, -0.7 * drop))
    return draped


@lru_cache(maxsize=4)
def _smoothing(rig: Rig) -> csr_matrix:
    """Averages each vertex with its neighbours."""
    size = len(rig.parts)
    rows, columns = np.r_[rig.edges, rig.edges[:, ::-1], np.arange(size).repeat(2).reshape(-1, 2)].T
    return coo_matrix(((1 / np.bincount(rows)[rows]).astype(np.float32), (rows, columns))).tocsr()


def _with_skirt(body: Body, length: float) -> Body:
    """Add a tube round both legs, from the hips to `length` below the crotch, that follows the thighs."""
    rig, (rings, around) = body.rig, (6, 20)
    top, crotch = body.joints[JOINT["left_hip"], 1] - 0.03, body.vertices[rig.landmarks["crotch"], 1]
    hips = body.vertices[np.isin(rig.parts, joints_named("pelvis", "hip")) & (body.vertices[:, 1] < crotch)]
    centre, size = (hips.max(axis=0) + hips.min(axis=0)) / 2, np.ptp(hips, axis=0) / 2
    down, turn = (
        grid.ravel()
        for grid in np.meshgrid(
            np.linspace(0, 1, rings), np.arange(around) * 2 * np.pi / around, indexing="ij"
        )
    )
    flare = 0.97 + 0.2 * np.sqrt(down) * min(1.0, 0.4 + 2 * length)
    tube = np.c_[
        centre[0] + size[0] * flare * np.sin(turn),
        top + down * (crotch + length - top),
        centre[2] + size[2] * np.minimum(flare, 1.02) * np.cos(turn),
    ]
    legs, left = np.minimum(0.1 + 3 * down, 0.99), np.clip(0.5 + np.sin(turn), 0.01, 0.99)
    bones = np.tile([JOINT["left_hip"], JOINT["right_hip"], 0, 0], (len(tube), 1))
    bones[left < 0.5, :2] = bones[0, 1::-1]
    weights = np.c_[legs * np.maximum(left, 1 - left), legs * np.minimum(left, 1 - left), 1 - legs, 0 * legs]
    a = len(body.vertices) + np.arange((rings - 1) * around)
    b = a + np.where((a - a[0]) % around == around - 1, 1 - around, 1)
    faces = np.r_[rig.faces, np.c_[a, b, a + around], np.c_[b, b + around, a + around]]
    extended = Rig(
        faces.astype(np.int32),
        np.r_[rig.bones, bones].astype(np.int32),
        np.r_[rig.weights, weights].astype(np.float32),
        rig.landmarks,
    )
    return Body(extended, np.r_[body.vertices, tube].astype(np.float32), body.joints)
