"""Summarise ANSUR II for the population: `python -m training.ansur FOLDER`."""

import argparse
import csv
import json
from pathlib import Path

import numpy as np

STATISTICS = Path(__file__).with_name("ansur2.json")
COLUMNS = {
    "stature": "stature",
    "cervicale_height": "cervicaleheight",
    "acromial_height": "acromialheight",
    "waist_height": "waistheightomphalion",
    "crotch_height": "crotchheight",
    "knee_height": "kneeheightmidpatella",
    "shoulder_breadth": "bideltoidbreadth",
    "waist_breadth": "waistbreadth",
    "hip_breadth": "hipbreadth",
    "chest_depth": "chestdepth",
    "head_circumference": "headcircumference",
    "neck_circumference": "neckcircumference",
    "chest_circumference": "chestcircumference",
    "waist_circumference": "waistcircumference",
    "hip_circumference": "buttockcircumference",
    "thigh_circumference": "thighcircumference",
    "calf_circumference": "calfcircumference",
    "upper_arm_length": "acromionradialelength",
    "forearm_length": "radialestylionlength",
    "foot_length": "footlength",
    "sitting_height": "sittingheight",
    "buttock_knee_length": "buttockkneelength",
}


def summarise(path: Path) -> dict[str, list[float] | list[list[float]]]:
    """Mean and covariance of the logarithms of COLUMNS in metres and, last, of body mass index."""
    with path.open(encoding="latin-1", newline="") as file:
        rows = list(csv.DictReader(file))
    metres = np.array([[float(row[column]) / 1000 for column in COLUMNS.values()] for row in rows])
    mass_index = np.array([float(row["weightkg"]) / 10 for row in rows]) / metres[:, 0] ** 2
    logs = np.log(np.c_[metres, mass_index])
    return {"mean": logs.mean(axis=0).round(5).tolist(), "covariance": np.cov(logs.T).round(8).tolist()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds its two CSV files")
    folder = parser.parse_args().folder
    by_sex = {sex: summarise(folder / f"ANSUR II {sex.upper()} Public.csv") for sex in ("male", "female")}
    STATISTICS.write_text(json.dumps(by_sex) + "\n")
