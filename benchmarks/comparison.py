"""The paper's Table 6, on simulated people and on UTD-MHAD: `python -m benchmarks.comparison`.

Needs `uv sync --inexact --group comparison`. Every method trains on some frames of each person, and then
each test frame searches all the others. The simulated set has 20 people, upright with casual limbs at 1.5 to
3 m, with 20 frames each for training and 40 for testing. UTD-MHAD trains on its enrolment clips, and tests on
the first and middle frame of each probe.
"""

import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.rival_metrics import METRICS, Labels, kissme
from benchmarks.utd_mhad import FOLDER
from bodyprint.evaluation import retrieval
from bodyprint.evaluation.manifest import read_manifest
from capture.arrays import F64
from capture.cloud import BodyCloud
from capture.segmenter import Segmenter
from capture.sources import open_source
from capture.zone import main_body
from fitting.body.model import SHAPE_SIZE
from fitting.fitter import Fitter
from matching.evidence import Pool
from matching.gallery.records import TrainingSet
from matching.metric import learning
from matching.metric.adaptation import adapt_in_turn
from matching.metric.scoring import load_metric
from training.population import population
from training.simulator.camera import Camera
from training.simulator.outfits import Person
from training.simulator.sensors import KINECT_V1_HALF
from training.simulator.stage import Cut
from training.simulator.visits import Day, Visit

SEED = 90
type Sample = tuple[BodyCloud, int, bool]  # a cloud, its person, and whether it is for training
_TALL_LENS = replace(KINECT_V1_HALF, height=440, cy=220)  # the real one cannot see head to toe at 1.5 m


def simulated() -> Iterator[Sample]:
    for index, body in enumerate(population("benchmark")[:20]):
        rng = np.random.default_rng([SEED, index])
        day = Day.draw(Person.draw(body, index % 2 == 1, rng), _TALL_LENS, rng, held_out=True)
        for frame in range(60):
            here = replace(day, camera=Camera(_TALL_LENS, 0.95), distance=rng.uniform(1.5, 2.9))
            [cloud] = Visit.standing(here, rng, 0.5).clouds(range(30, 31), Cut(knows_floor=False), rng)
            yield cloud, index, frame < 20


def real() -> Iterator[Sample]:
    for entry in read_manifest(FOLDER / "manifest.csv"):
        with open_source(str(entry.source)) as source:
            frames, training = list(source), entry.role == "enroll"
        for at in np.linspace(0, len(frames) - 1, 7, dtype=int) if training else (0, len(frames) // 2):
            if cloud := main_body(Segmenter().step(frames[at])):
                yield cloud, int(entry.person[1:]), training


def fpfh(cloud: BodyCloud) -> F64:
    """The mean and spread of Open3D's local descriptors, with no body model."""
    import open3d

    points = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(cloud.points().astype(np.float64)))
    points = points.voxel_down_sample(0.025)
    points.estimate_normals(open3d.geometry.KDTreeSearchParamRadius(0.06))
    points.orient_normals_towards_camera_location()
    local = open3d.pipelines.registration.compute_fpfh_feature(
        points, open3d.geometry.KDTreeSearchParamRadius(0.12), indices=range(len(points.points))
    ).data
    return np.concatenate([local.mean(axis=1), local.std(axis=1)])


def compare(samples: list[Sample]) -> None:
    clouds, fitter = [cloud for cloud, _, _ in samples], Fitter()
    people: Labels = np.array([person for _, person, _ in samples])
    training, fits = np.array([flag for _, _, flag in samples]), [fitter.fit(cloud) for cloud in clouds]
    shapes = np.array([fit.shape if fit else np.zeros(SHAPE_SIZE) for fit in fits], np.float64)
    relevant = retrieval.without_self(people[~training, None] == people[~training])
    print(f"{len(relevant)} test frames; {sum(fit is None for fit in fits)} frames had no fit")

    def show(name: str, scores: F64) -> None:
        found = retrieval.retrieval(retrieval.ranked_hits(retrieval.without_self(scores), relevant))
        nearest, e_measure, dcg = found.nearest.mean(), found.e_measure.mean(), found.dcg.mean()
        print(f"  {name:32} rank-1 {nearest:.3f}  E {e_measure:.3f}  DCG {dcg:.3f}")

    def under(metric: F64, rows: F64) -> F64:
        projected = rows[~training] @ learning.projection(metric)
        return np.asarray(-cdist(projected, projected))

    heights = np.array([[np.ptp(cloud.points() @ np.array(cloud.up))] for cloud in clouds])
    show("height alone", under(np.eye(1), heights))
    local = np.array([fpfh(cloud) for cloud in clouds])
    show("FPFH + KISSME", under(kissme(local[training], people[training]), local))
    show("60 coefficients + L1", -cdist(shapes[~training], shapes[~training], "cityblock"))
    for name, learn in METRICS.items():
        show(f"60 coefficients + {name}", under(learn(shapes[training], people[training]), shapes))
    for size in (5, 10, 20, 40):
        rows = shapes[:, :size]
        show(
            f"{size} coefficients + paper's online",
            under(METRICS["paper's online"](rows[training], people[training]), rows),
        )

    known = [
        (str(person), fit.coefficients)
        for fit, person, use in zip(fits, people, training, strict=True)
        if fit and use
    ]
    training_set = TrainingSet([person for person, _ in known], np.array([view for _, view in known]))
    probes = [fit for fit, use in zip(fits, training, strict=True) if not use]
    seen, estimates = [bool(fit) for fit in probes], [Pool([fit]).estimate() for fit in probes if fit]
    templates = np.array([each.template for each in estimates])
    for name, projection in (("shipped", None), ("default", adapt_in_turn(load_metric(), training_set))):
        metric, scores = load_metric().with_projection(projection), np.full((len(probes),) * 2, -np.inf)
        scores[np.ix_(seen, seen)] = [metric.scores(each, templates) for each in estimates]
        show(f"BodyPrint's {name} score", scores)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*force_all_finite")  # metric-learn's use of scikit-learn
    print("Simulated: ", end="")
    compare(list(simulated()))
    print("UTD-MHAD: ", end="")
    compare(list(real()))
