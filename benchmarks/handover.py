"""Whether a name stays with its body, on real people: `python -m benchmarks.handover`.

Clips are joined, so that one person takes another's place. Settings are the defaults.
"""

import argparse
import tempfile
from collections import Counter
from itertools import permutations
from pathlib import Path

from joblib import Parallel, delayed

from bodyprint import InputError, Recogniser
from bodyprint.core.pipeline import Observation, Pipeline
from bodyprint.core.tracks import Tracks
from bodyprint.defaults import STRANGER_RATE
from bodyprint.processes.runtime import use_one_thread
from matching.evidence import pose_penalty
from matching.gallery.store import Gallery
from matching.matcher import Matcher
from matching.sighting import AT_EASE
from tests.rigs import splices
from training.real_people import SETS, Clips, clips_of

WAYS: tuple[Way, ...] = (0, 3, 10, "doorway", "edge")
_HIDINGS: tuple[tuple[Way, bool], ...] = (3, True), (10, True), (10, False), (25, False), ("doorway", False)
_ALLOWED_S, _BACK_WITHIN_S = 0.75, 0.5

Way = int | str
Named = list[tuple[float, set[str], bool]]
"""For each frame: its time, the names on the bodies in view, and whether it was a good view."""


def observe(
    first: Path, second: Path | None, way: Way | None, settled: bool = False
) -> tuple[list[Observation], float]:
    """With the time from which the second clip shows. Without one, the gap is halfway through the first.

    To be `settled`, and so fitted less often, the first is played forwards, backwards and forwards.
    """
    frames, since_s = splices.clip(first), 0.0
    if second:
        frames = frames + frames[::-1] + frames if settled else frames
        frames, since_s = splices.handover(frames, splices.clip(second), way or 0)
    elif isinstance(way, int):
        half = len(frames) // 2
        frames, since_s = splices.handover(frames[:half], frames[half + way :], way)
    return list(map(Pipeline().step, frames)), since_s


def follow(observations: list[Observation], gallery: Path) -> Named:
    tracks, found = Tracks("", Matcher(Gallery(gallery), STRANGER_RATE)), []
    names: dict[int, str | None] = {}
    is_good = False
    for seen in observations:
        sample = seen.sample
        events = tracks.update(seen.frame.time_s, seen.fits, sample.running, sample.hidden, sample.resting)
        events += tracks.decide(seen.fits)
        names |= {event.track: event.name for event in events if event.event in ("identified", "unknown")}
        if not sample.resting:
            is_good = any(fit.hint is None and pose_penalty(fit) <= AT_EASE for fit in seen.fits)
        found.append((seen.frame.time_s, {name for n in sample.shown if (name := names.get(n))}, is_good))
    return found


def passed_on_s(name: str, first: Path, second: Path, way: Way, galleries: list[Path]) -> list[float | None]:
    """In each gallery, for how long the newcomer had the name. None if the first person never had it."""
    observations, since_s = observe(first, second, way, settled=True)
    results: list[float | None] = []
    for gallery in galleries:
        held = [time_s for time_s, names, _ in follow(observations, gallery) if name in names]
        frames = sum(time_s >= since_s for time_s in held)
        results.append(frames * observations[1].frame.time_s if len(held) > frames else None)
    return results


def back_after_s(name: str, first: Path, second: Path | None, way: Way, gallery: Path) -> float | None:
    """The time of good views without the name. None if they had no name before, or gave no good view."""
    observations, since_s = observe(first, second, way)
    found = follow(observations, gallery)
    before = [names for time_s, names, is_good in found if is_good and time_s < since_s]
    after = [names for time_s, names, is_good in found if is_good and time_s >= since_s]
    if not (before and after and name in before[-1]):
        return None
    return sum(name not in names for names in after) * observations[1].frame.time_s


def keeps_name(name: str, clip: Path, gallery: Path) -> bool | None:
    found = follow(observations := observe(clip, None, None)[0], gallery)
    held = [
        name in names for seen, (_, names, _) in zip(observations, found, strict=True) if seen.sample.shown
    ]
    return all(held[held.index(True) :]) if any(held) else None


def enrols_as_one(first: Path, second: Path, way: int | str, folder: Path) -> bool:
    frames, _ = splices.handover(splices.clip(first), splices.clip(second), way)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        try:
            Recogniser(Path(scratch) / "unused.db").prepare(splices.save(frames, Path(scratch) / "both.mcap"))
        except InputError:
            return False
    return True


def report(clips: Clips, probe: int, folder: Path) -> None:
    everybody, people, run = folder / "everybody.db", list(clips), Parallel(n_jobs=-1)
    for name, own in clips.items():
        enrolments = [Recogniser(everybody).prepare(each) for each in own[:3]]
        for gallery in (everybody, folder / f"{name}.db"):
            Recogniser(gallery).add(name, enrolments, force=True)
    # Somebody who gets no name can pass none on, so each starts with a clip in which they do.
    named = {a: next(c for c in own[probe:] if keeps_name(a, c, everybody)) for a, own in clips.items()}
    pairs = [(a, named[a], clips[b][probe + 1]) for a, b in permutations(people, 2)]
    for way in WAYS:
        results = run(
            delayed(passed_on_s)(*pair, way, [everybody, folder / f"{pair[0]}.db"]) for pair in pairs
        )
        for title, found in zip(("enrolled", "a stranger"), zip(*results, strict=True), strict=True):
            times = [each for each in found if each is not None]
            print(
                f"{way!s:8} the newcomer is {title}: over {_ALLOWED_S} s with the name in "
                f"{sum(each > _ALLOWED_S for each in times)} of {len(times)}, {max(times):.2f} s at most"
            )
    probes = [(name, own, at) for name, own in clips.items() for at in range(3, len(own) - 1, 3)]
    for way, is_cut in _HIDINGS:
        found = run(
            delayed(back_after_s)(name, own[at], None if is_cut else own[at + 1], way, everybody)
            for name, own, at in probes
        )
        times = [each for each in found if each is not None]
        print(
            f"{way!s:8} hidden {'mid-action' if is_cut else 'between clips'}: own name back within "
            f"{_BACK_WITHIN_S} s of good views in "
            f"{sum(each <= _BACK_WITHIN_S for each in times)} of {len(times)}"
        )
    kept = Counter(
        run(delayed(keeps_name)(name, c, everybody) for name, own in clips.items() for c in own[3:])
    )
    print(f"never hidden: the name is kept to the end in {kept[True]} of {kept[True] + kept[False]} clips")
    for way in (0, 3):
        mixed = run(delayed(enrols_as_one)(first, second, way, folder) for _, first, second in pairs)
        own = run(delayed(enrols_as_one)(own[at], own[at + 1], way, folder) for _, own, at in probes[::2])
        print(
            f"{way:<8} enrolled: two in turn {sum(mixed)} of {len(mixed)}, one twice {sum(own)} of {len(own)}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", choices=SETS, default=SETS)
    parser.add_argument("--clip", type=int, default=3, help="which of each person's clips are joined, from 0")
    arguments = parser.parse_args()
    use_one_thread()
    for name in arguments.sets:
        print(name)
        with tempfile.TemporaryDirectory() as folder:
            report(clips_of(name), arguments.clip, Path(folder))


if __name__ == "__main__":
    main()
