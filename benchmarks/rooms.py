"""Segmentation on real rooms, on real cut-out bodies and on simulated rooms: `python -m benchmarks.rooms`."""

import argparse
from pathlib import Path

import numpy as np

from capture.segmentation.framing import cut_off_parts
from capture.segmenter import Segmenter
from tests.rigs.rooms import (
    PEOPLE_IN,
    Rng,
    biwi_errors,
    crossing,
    first_bodies,
    follow,
    image_mask,
    people_by_track,
    snapshot,
    somebody,
)
from training.simulator import sensors

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SITUATIONS = (
    "plain",
    "wall behind",
    "high sensor",
    "bag",
    "furniture beside",
    "any pose",
    "too close",
    "empty",
)
_LENSES = (sensors.AZURE_UNBINNED, sensors.AZURE_BINNED, sensors.KINECT_V1)


def report_real(data: Path) -> None:
    for name, people in PEOPLE_IN.items():
        clouds = first_bodies(data / name)
        cut = ["+".join(cut_off_parts(cloud)) or "whole" for cloud in clouds]
        print(f"{name}: {len(clouds)} of {people} bodies {cut or ''}")
    print("rooms/biwi: IoU {:.3f}, floor off by {:.2f} degrees and {:.3f} m".format(*biwi_errors(data)))
    tracks, counts, _ = follow(data / "rooms/walk")
    print(f"rooms/walk: {len(tracks)} track(s), one body in {counts.count(1)} of {len(counts)} frames")
    clips = [follow(path) for path in sorted((data / "utd-mhad").glob("*.mat"))]
    whole = sum(len(tracks) == 1 and set(counts) == {1} for tracks, counts, _ in clips)
    least = min(kept for _, _, kept in clips)
    print(f"utd-mhad: one track throughout {whole} of {len(clips)} clips; worst frame kept {least:.1%}")


def report_simulated(count: int, rng: Rng) -> None:
    print(
        f"Simulated first frames, {count} of each: found, 90% kept, 80% pure, other things taken for bodies"
    )
    outfits = [somebody(rng) for _ in range(23)]
    for situation in SITUATIONS:
        results = []
        for index in range(count):
            frame, truth = snapshot(situation, _LENSES[index % 3], outfits[rng.integers(len(outfits))], rng)
            masks = [image_mask(cloud) for cloud in Segmenter().step(frame)]
            best = max(masks, key=lambda mask: int((mask & truth).sum()), default=np.zeros_like(truth))
            kept, pure = ((best & truth).sum() / max(1, int(whole.sum())) for whole in (truth, best))
            results.append((kept > 0.5, kept > 0.9, pure > 0.8, len(masks) - (kept > 0.1)))
        print("  {:17}{:5.0%}{:6.0%}{:6.0%}{:6.2f} a frame".format(situation, *np.mean(results, axis=0)))
    meetings = [
        people_by_track(crossing(rng, rng.uniform(0.25, 1.0), k % 2 == 1), 2) for k in range(count // 3)
    ]
    swapped = sum(any(len(people) > 1 for people in tracks.values()) for tracks in meetings)
    unbroken = sum(len(tracks) == 2 for tracks in meetings)
    print(
        f"{len(meetings)} simulated meetings: a track changed person in {swapped}; both went on in {unbroken}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=SHARED_DATA)
    parser.add_argument("--count", type=int, default=60, help="simulated frames of each situation")
    parser.add_argument("--seed", type=int, default=7)
    arguments = parser.parse_args()
    if arguments.data.is_dir():
        report_real(arguments.data)
    else:
        print(f"No real data at {arguments.data}; simulated rooms only.")
    if arguments.count:
        report_simulated(arguments.count, np.random.default_rng(arguments.seed))


if __name__ == "__main__":
    main()
