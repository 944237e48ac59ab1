"""The BodyPrint paper's Tables 2 to 5, on simulated scans: `python -m benchmarks.scan_search [--raw]`.

Needs `uv sync --inexact --group comparison`. The scans are closed meshes with noise; with `--raw` they are
point clouds with holes, which take three times as long. It ends with depth views of scanned people.
"""

import argparse
import warnings
from collections import Counter
from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist

from benchmarks import scan_readings
from benchmarks.real_scans import outcomes, shares
from benchmarks.rival_metrics import METRICS, Labels, kissme
from benchmarks.scan_readings import LOST_LIMB_MM, SEED, ScanReading
from bodyprint.evaluation import retrieval
from capture.arrays import F64
from fitting.body.anthropometry import measure_body
from fitting.body.measurements import measure_mm
from fitting.body.model import SHAPE_SIZE, load_model
from fitting.fitter import Fitter
from matching.evidence import Evidence
from matching.gallery.index import GalleryIndex
from matching.metric import learning, triplets
from matching.metric.scoring import load_metric
from training.scan_sets import mass_kg
from training.simulator import scanner, sensors
from training.simulator.outfits import Person
from training.simulator.stage import Cut
from training.simulator.visits import Day, Visit

_TRAINING, _TESTING, _RELEVANT = 100, 200, 20
_POSED_PEOPLE, _POSES, _TRAINING_POSES, _ONLINE_PEOPLE = 10, 30, 10, 6
_TRIPLETS, _CLUSTERS = 50_000, 10
_SHAPE_DNA = slice(1, 51)
_GALLERY, _VISITORS = 10, 100


def coefficients(readings: list[ScanReading]) -> F64:
    """At their natural size, as the paper's PCA gives them: centimetres that the mean vertex moves."""
    model = load_model()
    sizes = [
        np.linalg.norm(model.body(unit).vertices - model.mean, axis=1).mean() for unit in np.eye(SHAPE_SIZE)
    ]
    return np.asarray(100 * np.array([each.shape for each in readings]) * sizes)


def identify_scores(readings: list[ScanReading]) -> F64:
    """All against all, as `identify` ranks a gallery that was enrolled from scans."""
    names = [str(index) for index, each in enumerate(readings) for _ in each.enrolments]
    gallery_index = GalleryIndex(
        names, np.array([row.template for each in readings for row in each.enrolments]), load_metric()
    )
    scores = np.full((len(readings),) * 2, -np.inf)
    for row, each in zip(scores, readings, strict=True):
        for candidate in gallery_index.search(each.estimate, len(readings)):
            row[int(candidate.name)] = candidate.score
    return scores


def under(metric: F64, rows: F64) -> F64:
    projected = rows @ learning.projection(metric)
    return np.asarray(-cdist(projected, projected))


def show(name: str, scores: F64, relevant: retrieval.Hits, distances: F64 | None = None) -> None:
    scores = retrieval.without_self(scores)
    found = retrieval.retrieval(retrieval.ranked_hits(scores, relevant))
    text = f"rank-1 {found.nearest.mean():.3f}  E {found.e_measure.mean():.3f}  DCG {found.dcg.mean():.3f}"
    if distances is not None:
        text += "  tau {:.3f}  rho {:.3f}".format(
            *np.mean(retrieval.rank_correlations(scores, distances), axis=1)
        )
    print(f"  {name:32}{text}")


def shape_search(people: list[Person], readings: list[ScanReading]) -> F64:
    """Table 2. Gives everybody's descriptor under the learned metric."""
    taped = 1000 * np.array([list(measure_body(person.body).values()) for person in people])
    rows, rng = coefficients(readings), np.random.default_rng(SEED)
    known, tested = rows[:_TRAINING], rows[_TRAINING:]
    distances = retrieval.without_self(triplets.measurement_distances(taped[_TRAINING:]))
    relevant = distances.argsort(axis=1).argsort(axis=1) < _RELEVANT
    pairs = learning.differences(known, triplets.from_measurements(taped[:_TRAINING], _TRIPLETS, rng))
    learned = learning.learn_batch(*pairs, rng)
    # The rivals learn from classes, so the training people are grouped by their measurements.
    groups = fcluster(linkage(taped[:_TRAINING], "complete", "cityblock"), _CLUSTERS, "maxclust")
    measured = np.array([list(measure_mm(each.shape).values()) for each in readings])

    print(f"Table 2: {len(known)} people for training, {len(tested)} for testing")
    show("L1", -cdist(tested, tested, "cityblock"), relevant, distances)
    for name in ("Euclidean", "Mahalanobis", "KISSME", "LDMLT"):
        show(name, under(METRICS[name](known, groups), tested), relevant, distances)
    show("paper's batch", under(learned, tested), relevant, distances)
    show(
        "the same at a rate of 1",
        under(learning.learn_batch(*pairs, rng, rate=1.0), tested),
        relevant,
        distances,
    )
    show("identify's score", identify_scores(readings[_TRAINING:]), relevant, distances)
    show("fitted measurements", -triplets.measurement_distances(measured[_TRAINING:]), relevant, distances)
    errors = dict(
        zip(
            measure_mm(readings[0].shape),
            np.abs(measured - taped).mean(axis=0).round(1).tolist(),
            strict=True,
        )
    )
    print(f"  mean error of each measurement, mm: {errors}")
    return rows @ learning.projection(learned)


def classification(people: list[Person], descriptors: F64) -> None:
    """Table 3. Tall and heavy mean above the training people's median."""
    from sklearn.svm import SVC  # type: ignore[import-not-found, import-untyped, unused-ignore]

    statures = np.array([measure_body(person.body)["stature"] for person in people])
    masses = np.array([mass_kg(person.body) for person in people])
    print("Table 3: a linear SVM's accuracy")
    for name, classes in {
        "sex": np.array([person.female for person in people]),
        "short or tall": statures > np.median(statures[:_TRAINING]),
        "light or heavy": masses > np.median(masses[:_TRAINING]),
    }.items():
        right = (
            SVC(kernel="linear").fit(descriptors[:_TRAINING], classes[:_TRAINING]).predict(descriptors)
            == classes
        )
        print(f"  {name:32}training {right[:_TRAINING].mean():.3f}  testing {right[_TRAINING:].mean():.3f}")


def reidentification(readings: list[ScanReading]) -> None:
    """Tables 4 and 5."""
    people: Labels = np.arange(len(readings)) // _POSES
    known, rows = np.arange(len(readings)) % _POSES < _TRAINING_POSES, coefficients(readings)
    relevant = retrieval.without_self(people[~known, None] == people[~known])
    lost = sum(each.error_mm > LOST_LIMB_MM for each in readings)
    print(f"Table 4: {len(relevant)} test scans; {lost} of all {len(readings)} fits lost a limb")
    spectra = np.array([each.spectrum[_SHAPE_DNA] for each in readings])
    show("Shape-DNA", -cdist(spectra[~known], spectra[~known]), relevant)
    show("Shape-DNA + KISSME", under(kissme(spectra[known], people[known]), spectra[~known]), relevant)
    for name in ("Euclidean", "KISSME", "LMNN", "ITML", "paper's batch"):
        show(name, under(METRICS[name](rows[known], people[known]), rows[~known]), relevant)
    show("identify's score", identify_scores([readings[at] for at in np.flatnonzero(~known)]), relevant)

    print(f"Table 5: the same test scans, after training on {_ONLINE_PEOPLE} of the people")
    taught = known & (people < _ONLINE_PEOPLE)
    for name in ("Euclidean", "LDMLT", "paper's online"):
        show(name, under(METRICS[name](rows[taught], people[taught]), rows[~known]), relevant)


def before_the_sensor(people: list[Person], readings: list[ScanReading]) -> None:
    fitter, rng = Fitter(), np.random.default_rng([SEED, 1])
    tallies = {"undressed": Counter[str](), "in clothes": Counter[str]()}
    for index, person in enumerate(people):
        first = index - index % _GALLERY
        enrolled = {str(at): readings[at].enrolments for at in range(first, first + _GALLERY)}
        day = Day.draw(person, sensors.AZURE_BINNED, rng, held_out=True)
        for tally, outfit in zip(
            tallies.values(), (scanner.undressed(person, rng, hair=False), day.outfit), strict=True
        ):
            clouds = Visit.standing(replace(day, outfit=outfit), rng).clouds(range(0, 60, 20), Cut(), rng)
            evidence = Evidence(filter(None, map(fitter.fit, clouds)))
            tally.update(outcomes(enrolled, str(index), evidence.probe() if evidence.last_fit else None))
    print(f"Three depth frames of people who were scanned undressed, in galleries of {_GALLERY}")
    for name, tally in tallies.items():
        print(f"  {name}: {shares(tally)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--raw", action="store_true", help="scan point clouds with holes")
    scan = scanner.scanned if parser.parse_args().raw else scanner.watertight
    warnings.filterwarnings("ignore", ".*force_all_finite")  # metric-learn's use of scikit-learn
    standing = scan_readings.people(0, _TRAINING + _TESTING)
    found = [scan_readings.standing_scan(person, scan) for person in standing]
    classification(standing, shape_search(standing, found))
    posing = scan_readings.people(len(standing), _POSED_PEOPLE)
    reidentification(
        [each for person in posing for each in scan_readings.scans_in_poses(person, _POSES, scan)]
    )
    before_the_sensor(standing[:_VISITORS], found)
