"""Make the labelled examples for naming salient points: `python -m training.landmark_examples`."""

import argparse

import numpy as np

from fitting.scans.labelling import Examples
from fitting.scans.regions import template_labels
from training.population import population
from training.scan_sets import SimulatedScan, scan_set

SEED = 50
_PEOPLE_IN_A_GROUP = 20


def examples_from(scans: list[SimulatedScan]) -> Examples:
    """Each salient point takes the label of the template's region that it lies on."""
    return Examples(
        np.concatenate([each.salient.signatures for each in scans]),
        np.concatenate([each.salient.scales for each in scans]),
        template_labels()[np.concatenate([each.places for each in scans])],
    )


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    examples_from(scan_set(population("model"), _PEOPLE_IN_A_GROUP, SEED)).save()
