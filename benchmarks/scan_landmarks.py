"""The landmark paper's Tables 1 to 3, on simulated scans: `python -m benchmarks.scan_landmarks`.

Twenty people in each of its four groups are scanned with noise and holes, and each is labelled from the other
79. The truth is the template's region at each salient point. A fifth group, whose limbs touch the body, is
labelled from all 80.
"""

import numpy as np
from scipy.spatial import KDTree

from benchmarks.scan_readings import LOST_LIMB_MM, worst_part_mm
from fitting.scans.fit import fit_scan
from fitting.scans.heat import SCALES
from fitting.scans.labelling import BEST, DESCRIPTORS, DISTANCES, Labels, nearest_labels, propagated
from fitting.scans.regions import LABELS, template_labels
from training.landmark_examples import examples_from
from training.population import population
from training.scan_sets import GROUPS, TOUCHING, SimulatedScan, scan_set

SEED = 51
type Method = tuple[str, str]


def leave_one_out(scans: list[SimulatedScan]) -> tuple[dict[Method, Labels], dict[Method, Labels]]:
    """Every point's label by each descriptor and distance: at its own scale, and after propagation."""
    known = examples_from(scans)
    owners = np.arange(len(scans)).repeat([len(each.salient.vertices) for each in scans])
    usable = np.array([each.group != TOUCHING for each in scans])[owners]
    single, multiscale = {}, {}
    for method in ((descriptor, distance) for descriptor in DESCRIPTORS for distance in DISTANCES):
        found = [
            nearest_labels(each.salient, known.where(usable & (owners != index)), *method)
            for index, each in enumerate(scans)
        ]
        single[method] = np.concatenate(found)
        multiscale[method] = np.concatenate(
            [propagated(each.salient, labels) for each, labels in zip(scans, found, strict=True)]
        )
    return single, multiscale


def report(scans: list[SimulatedScan]) -> None:
    truth, (single, multiscale) = examples_from(scans), leave_one_out(scans)
    groups = np.array([each.group for each in scans]).repeat([len(each.salient.vertices) for each in scans])
    eighty = groups != TOUCHING

    def errors(labels: Labels, among: np.ndarray = eighty) -> list[float]:
        return [float((labels != truth.labels)[among & (truth.scales == scale)].mean()) for scale in range(3)]

    def row(title: str, columns: list[list[float]]) -> None:
        print(
            f"  {title:24}" + " | ".join(" ".join(f"{value:.3f}" for value in column) for column in columns)
        )

    print(
        f"Points at each scale: {dict(zip(SCALES, np.bincount(truth.scales[eighty]).tolist(), strict=True))}"
    )
    print(f"Table 1: errors at the coarse, middle and fine scale, for {' | '.join(DESCRIPTORS)}")
    for distance in DISTANCES:
        row(distance, [errors(single[descriptor, distance]) for descriptor in DESCRIPTORS])
    print("Table 2: the same with the best distance at each scale")
    for title, labels in (("single scale", single), ("multiscale", multiscale)):
        row(
            title,
            [
                np.min([errors(labels[descriptor, distance]) for distance in DISTANCES], axis=0).tolist()
                for descriptor in DESCRIPTORS
            ],
        )
    print(f"Table 3: multiscale, by group: the best method for it | the shipped {' with '.join(BEST)}")
    for group, among in (*((group, groups == group) for group in (*GROUPS, TOUCHING)), ("all 80", eighty)):
        each_method = [errors(labels, among) for labels in multiscale.values()]
        row(group, [np.min(each_method, axis=0).tolist(), errors(multiscale[BEST], among)])
    print("Accuracy of the shipped method for each label, at the fine scale")
    for index, label in enumerate(LABELS):
        found = multiscale[BEST][eighty & (truth.scales == 2) & (truth.labels == index)]
        print(
            f"  {label:24}"
            + (f"{np.mean(found == index):.2f} of {len(found)}" if len(found) else "never salient")
        )


def report_corrected(scans: list[SimulatedScan]) -> None:
    """Where limbs touch. The truth and the correction use the same regions, so this tests only the fit."""
    fits, wrong = [fit_scan(each.scan) for each in scans], []
    for each, fit in zip(scans, fits, strict=True):
        places = KDTree(each.truth).query([landmark.position_m for landmark in fit.landmarks])[1]
        wrong += [
            LABELS[label] != landmark.label
            for label, landmark in zip(template_labels()[places], fit.landmarks, strict=True)
        ]
    lost = sum(
        worst_part_mm(fit.vertices, each.truth) > LOST_LIMB_MM for each, fit in zip(scans, fits, strict=True)
    )
    print(
        f"{TOUCHING}: {lost} of {len(fits)} fits lost a limb; error of corrected labels {np.mean(wrong):.3f}"
    )


if __name__ == "__main__":
    simulated = scan_set(population("benchmark"), 20, SEED, (*GROUPS, TOUCHING))
    report(simulated)
    report_corrected([each for each in simulated if each.group == TOUCHING])
