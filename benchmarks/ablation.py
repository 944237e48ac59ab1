"""What each kind of evidence earns: `python -m benchmarks.ablation`.

The score is fitted again without it, and without the real set that is scored. Figures are the shares of own
comparisons that score above all but one stranger's in 1,000, against one enrolment. The simulated ones are of
teams that had no part in the fit.
"""

import argparse

import numpy as np

from bodyprint.processes.runtime import use_one_thread
from capture.arrays import F64
from matching.metric.distances import KINDS
from training.metric_fits import metric_fits
from training.real_people import SETS
from training.score import fit_score
from training.score_trials import FRAMES, Comparisons, real_comparisons, simulated_comparisons


def passed(trials: Comparisons, scores: F64) -> str:
    return f"{np.mean(scores[trials.is_own] > np.quantile(scores[~trials.is_own], 0.999)):.3f}"


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    use_one_thread()
    teams, real = metric_fits(), list(map(real_comparisons, SETS))
    fitted, kept = (
        simulated_comparisons([teams[at] for at in part]) for part in ((0, 3, 4, 7), (1, 2, 5, 6))
    )
    same = ~kept.changed_outfit
    tests = [kept[same & ~kept.is_turned], kept[same & kept.is_turned], kept[~same]]
    print("without", *SETS, "simulated front", "turned", "other outfit", sep=" | ")
    for dropped in ("nothing", *KINDS):
        scores = [fit_score(fitted, [other], set(KINDS) - {dropped}) for other in reversed(real)]
        clips = [each[each.probe // (each.person.max() + 1) % len(FRAMES) == 0] for each in real]
        cells = [passed(each, each.scores(score)) for each, score in zip(clips, scores, strict=True)]
        print(dropped, *cells, *(passed(each, each.scores(scores[1])) for each in tests), sep=" | ")


if __name__ == "__main__":
    main()
