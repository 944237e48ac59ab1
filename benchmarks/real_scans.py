"""The 60 real scan files, each turned at random: `python -m benchmarks.real_scans`.

Their correspondences take any place on any scan to the same person's A-pose, which stands along +y and
faces +z. That is the truth for tips, limbs and labels. Depth views are rendered from the scans with simulated
noise.
"""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from benchmarks.utd_mhad import FOLDER as UTD_FOLDER
from bodyprint.defaults import STRANGER_RATE
from capture.arrays import F64
from capture.lens import Lens
from capture.scan import Points
from capture.scans import RawScan, cleaned
from capture.scans.files import read_raw
from capture.scans.rays import Solid
from fitting.body.measurements import measure_mm
from fitting.body.model import load_model
from fitting.body.upright import upright_axes
from fitting.fitter import Fitter
from fitting.scans.fit import ScanFit, fit_scan
from fitting.scans.synthetic_views import synthetic_views
from fitting.skeleton import JOINTS
from matching import verdict
from matching.decision import Decision
from matching.enrolment import gallery_rows
from matching.evidence import Estimate, Evidence
from matching.gallery.index import GalleryIndex
from matching.gallery.records import Enrolment
from matching.metric.scoring import load_metric
from matching.scans import scan_enrolment
from training.simulator import sensors
from training.simulator.props import Mesh, turned
from training.simulator.stage import Cut, aimed_camera, cut_out

FOLDER = UTD_FOLDER.parent / "scans"
SEED = 53
KINDS = ("iso", "mc", "cloud")
_SAME_PLACE = 0.04
_AT_THE_TIP = {"head tip": 0.1, "finger": 0.12, "toe": 0.08}
_LEAST_FLIP = 0.05
_LOOSER_RATE = 0.01
_TIPS = [("head tip", None), *((label, side) for label in ("finger", "toe") for side in ("left", "right"))]


@dataclass(frozen=True, eq=False)
class Case:
    """`raw` is the file as it is. `fit` is of `raw` turned by `rotation`."""

    kind: str
    person: int
    pose: int
    raw: RawScan
    correspondences: NDArray[np.intp]
    rotation: F64
    fit: ScanFit

    def __str__(self) -> str:
        return f"{self.kind} {self.person}{self.pose}"

    @property
    def fitted(self) -> Points:
        """The model's vertices, in the file's axes."""
        return self.fit.vertices @ self.rotation

    def landmark_indices(self) -> NDArray[np.intp]:
        """On the common template."""
        places = np.array([each.position_m for each in self.fit.landmarks]) @ self.rotation
        return np.asarray(self.correspondences[KDTree(self.raw.vertices).query(places)[1]])


def read_case(path: Path, rng: np.random.Generator) -> Case:
    raw, rotation = read_raw(path), Rotation.random(rng=rng).as_matrix()
    normals = None if raw.normals is None else raw.normals @ rotation.T
    fit = fit_scan(cleaned(RawScan(raw.vertices @ rotation.T, raw.faces, normals)))
    person, pose = divmod(int(path.stem[-3:]), 10)
    return Case(
        path.parent.name, person, pose, raw, np.loadtxt(path.with_suffix(".txt"), np.intp), rotation, fit
    )


def a_pose(cases: list[Case], person: int) -> Points:
    """Where each index of the common template is in this person's A-pose."""
    places = np.full((1 + max(case.correspondences.max() for case in cases), 3), np.nan)
    for case in cases:
        if (case.person, case.pose) == (person, 0):
            places[case.correspondences] = case.raw.vertices
    for case in cases:  # an index that the A-pose's files lack goes where a neighbour is
        known = np.isfinite(places[case.correspondences, 0])
        nearest = KDTree(case.raw.vertices[known]).query(case.raw.vertices[~known])[1]
        places[case.correspondences[~known]] = places[case.correspondences[known][nearest]]
    return places


def true_tips(places: Points) -> Points:
    x, y, z = (places - np.nanmedian(places, axis=0)).T
    feet, out = y < np.nanmin(y) + 0.1, np.abs(x)
    hands = (out > np.nanmax(out) - 0.12) & ~feet
    scores = [
        y,
        *(
            np.where(part & (sign * x > 0), score, np.nan)
            for part, score in ((hands, -y), (feet, z))
            for sign in (1, -1)
        ),
    ]
    return places[[np.nanargmax(score) for score in scores]]


def report_tips(cases: list[Case], references: dict[int, Points]) -> None:
    found = by_heat = 0
    for case in cases:
        reference = references[case.person]
        places, right = reference[case.landmark_indices()], []
        for (label, side), tip in zip(_TIPS, true_tips(reference), strict=True):
            named = [
                each
                for each, place in zip(case.fit.landmarks, places, strict=True)
                if (each.label, each.side, each.scale) == (label, side, "coarse")
                and np.linalg.norm(place - tip) < _AT_THE_TIP[label]
            ]
            right.append(bool(named))
            by_heat += any(each.heat_label == label for each in named)
        found += all(right)
        if not all(right):
            print(f"  {case} misses {[tip for tip, good in zip(_TIPS, right, strict=True) if not good]}")
    print(f"All five tips found, on the right side: {found} of {len(cases)} scans")
    print(f"  found and named by heat diffusion alone: {by_heat} of {5 * len(cases)} tips")


def report_limbs(cases: list[Case], references: dict[int, Points]) -> None:
    """Each fit must put a place of the body where the A-pose's fit puts it, and that fit must face +z."""
    parts, worst, wrong = load_model().rig.parts, {}, []
    anchors = {case.person: case for case in cases if (case.kind, case.pose) == ("iso", 0)}
    facing = all(
        (anchor.rotation.T @ upright_axes(anchor.fit.pose))[2, 2] < -0.8 for anchor in anchors.values()
    )
    for case in cases:
        vertex = KDTree(case.fitted).query(case.raw.vertices)[1]
        true_places = references[case.person][case.correspondences]
        misses = np.linalg.norm(anchors[case.person].fitted[vertex] - true_places, axis=1)
        true_parts = parts[KDTree(anchors[case.person].fitted).query(true_places)[1]]
        for part in np.unique(true_parts):
            name, own = f"{case} {JOINTS[part]}", true_parts == part
            worst[name] = float(np.median(misses[own]))
            if worst[name] > max(_LEAST_FLIP, 2**0.5 * _radius(true_places[own])):  # as a quarter turn does
                wrong.append(name)
    name = max(worst, key=worst.__getitem__)
    print(f"Flipped or swapped parts: {len(wrong)} {wrong}; the A-poses face forwards: {facing}")
    typical, most = 1000 * np.median(list(worst.values())), 1000 * worst[name]
    print(f"  a part is typically {typical:.0f} mm off, and at worst {most:.0f} mm ({name})")


def _radius(points: Points) -> float:
    """About the longest axis."""
    offsets = points - points.mean(axis=0)
    return float(np.median(np.linalg.norm(offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, :2], axis=1)))


def report_accuracy(cases: list[Case]) -> None:
    for kind in KINDS:
        chosen = [case for case in cases if case.kind == kind]
        means = [
            1000 * Solid(case.fitted, load_model().faces).distances(case.raw.vertices).mean()
            for case in chosen
        ]
        text = (
            f"{kind:6} from the file's vertices to the model {np.mean(means):.1f} mm, worst {max(means):.1f}"
        )
        for person in sorted({case.person for case in chosen}):
            statures = [measure_mm(case.fit.shape)["stature"] for case in chosen if case.person == person]
            text += f"; stature of {person}: {np.mean(statures):.0f} mm, SD {np.std(statures, ddof=1):.1f}"
        print(text)


def report_labels(cases: list[Case], reference: Points) -> None:
    rows = [
        (number, each, place)
        for number, case in enumerate(cases)
        for each, place in zip(case.fit.landmarks, reference[case.landmark_indices()], strict=True)
    ]
    near = KDTree([place for *_, place in rows]).query_ball_point([place for *_, place in rows], _SAME_PLACE)
    others = [
        [at for at in found if rows[at][0] != number] for (number, *_), found in zip(rows, near, strict=True)
    ]
    namings: dict[str, list[str | None]] = {
        "corrected labels": [each.label for _, each, _ in rows],
        "with their sides": [f"{each.side} {each.label}" for _, each, _ in rows],
        "heat diffusion alone": [each.heat_label for _, each, _ in rows],
    }
    print(
        f"Labels unlike the commonest within {100 * _SAME_PLACE:.0f} cm in the other scans, of {len(rows)}:"
    )
    for title, labels in namings.items():
        votes = [Counter(labels[at] for at in found if labels[at]).most_common(1) for found in others]
        unlike = [label != vote[0][0] for label, vote in zip(labels, votes, strict=True) if label and vote]
        print(f"  {title:22}{np.mean(unlike):6.1%} of the {len(unlike)} that have a counterpart")


def depth_view(case: Case, lens: Lens, fitter: Fitter, rng: np.random.Generator) -> Estimate | None:
    """One noisy frame, with the person turned roughly towards the sensor."""
    left = (case.rotation.T @ upright_axes(case.fit.pose))[:, 0] * (1, -1, -1)
    vertices = case.raw.vertices * (1, -1, -1) @ turned(np.arctan2(left[2], left[0]) + rng.normal(0, 0.2)).T
    distance = rng.uniform(2.5, 3.1)
    vertices -= (vertices[:, 0].mean(), vertices[:, 1].max(), vertices[:, 2].mean() - distance)
    mesh = Mesh(vertices.astype(np.float32), case.raw.faces, np.zeros(len(vertices), np.uint8))
    camera = aimed_camera(lens, rng.uniform(0.9, 1.5), distance, rng)
    seen = cut_out(camera, replace(sensors.Sensor.draw(lens, rng), hair_loss=0.0), mesh, rng, Cut())
    fit = fitter.fit(seen[0]) if seen else None
    return Evidence([fit]).probe() if fit else None


def report_recognition(cases: list[Case]) -> None:
    fitter, rng = Fitter(), np.random.default_rng([SEED, 1])
    evidence = {case: Evidence(synthetic_views(case.fit, fitter)) for case in cases}
    enrolments = {case: gallery_rows(scan_enrolment(case.fit, evidence[case])) for case in cases}
    meshes = [case for case in cases if case.kind == "iso"]
    probes = {
        name: [(case, depth_view(case, lens, fitter, rng)) for case in meshes for _ in range(3)]
        for name, lens in (("Azure Kinect", sensors.AZURE_UNBINNED), ("first Kinect", sensors.KINECT_V1_HALF))
    }
    probes["Azure Kinect, A-pose"] = [probe for probe in probes["Azure Kinect"] if probe[0].pose == 0]
    probes["another scan"] = [(case, evidence[case].probe()) for case in cases]
    print(
        "Both people enrolled from one scan each, in every pose and kind in turn; probes in the other poses:"
    )
    for name, estimates in probes.items():
        tally = Counter[str]()
        for kind, pose in {(case.kind, case.pose) for case in cases}:
            enrolled = {
                str(case.person): enrolments[case] for case in cases if (case.kind, case.pose) == (kind, pose)
            }
            for case, estimate in estimates:
                if case.pose != pose:
                    tally.update(outcomes(enrolled, str(case.person), estimate))
        print(f"  {name}: {shares(tally)}")


def outcomes(enrolled: dict[str, tuple[Enrolment, ...]], person: str, estimate: Estimate | None) -> list[str]:
    """What becomes of a probe, and of it as a stranger, with its own person taken out of the gallery."""

    def decide(names: list[str], rate: float = STRANGER_RATE) -> Decision:
        gallery_index = GalleryIndex(
            [name for name in names for _ in enrolled[name]],
            np.array([each.template for name in names for each in enrolled[name]]),
            load_metric(),
            lambda name: [each.personal_model for each in enrolled[name]],
        )
        return verdict.identify(gallery_index, estimate, rate, 1)

    decision, others = decide(list(enrolled)), [name for name in enrolled if name != person]
    happened = {
        "probes": True,
        "rank-1": [each.name for each in decision.candidates] == [person],
        "named": decision.name == person,
        decision.decision: decision.name is None,
        "misnamed": decision.name not in (None, person),
        "named as a stranger": decide(others).name is not None,
        f"named at {_LOOSER_RATE}": decide(list(enrolled), _LOOSER_RATE).name == person,
        f"as a stranger at {_LOOSER_RATE}": decide(others, _LOOSER_RATE).name is not None,
    }
    return [name for name, true in happened.items() if true]


def shares(tally: Counter[str]) -> str:
    names: tuple[str, ...] = ("rank-1", "named", "unknown", "retry", "misnamed", "named as a stranger")
    names += (f"named at {_LOOSER_RATE}", f"as a stranger at {_LOOSER_RATE}")
    return (
        ", ".join(f"{name} {tally[name] / tally['probes']:.3f}" for name in names)
        + f" ({tally['probes']} trials)"
    )


def report(cases: list[Case]) -> None:
    references = {person: a_pose(cases, person) for person in sorted({case.person for case in cases})}
    report_tips(cases, references)
    report_limbs(cases, references)
    report_accuracy(cases)
    report_labels(cases, next(iter(references.values())))
    report_recognition(cases)


if __name__ == "__main__":
    generator = np.random.default_rng(SEED)
    report([read_case(path, generator) for kind in KINDS for path in sorted((FOLDER / kind).glob("*.ply"))])
