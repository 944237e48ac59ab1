"""The pictures of an evaluation's report."""

import base64
import io
from typing import TYPE_CHECKING

import numpy as np

from bodyprint.evaluation.figures import Evaluation
from bodyprint.evaluation.readings import Reading

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_RANKS = 20


def curves_figure(evaluation: Evaluation) -> Figure:
    from matplotlib.figure import Figure

    figure, curves = Figure((11, 7), layout="constrained"), evaluation.curves
    cmc, det, recall, spread = figure.subplots(2, 2).ravel()
    cmc.set(title="CMC", xlabel="rank", ylabel="share of probes", ylim=(0, 1.05))
    recall.set(
        title="All against all", xlabel="recall", ylabel="precision", xlim=(-0.02, 1.02), ylim=(0, 1.05)
    )
    if "cmc" in curves:
        ranks = np.arange(1, len(curves["cmc"][:_RANKS]) + 1)
        cmc.plot(ranks, curves["cmc"][:_RANKS], marker="o")
        cmc.set_xticks(ranks)
    else:
        _say(cmc, "no probe's person is enrolled")
    if "precision_recall" in curves:
        recall.plot(*curves["precision_recall"])
    else:
        _say(recall, "it needs two probes of one person")
    _trade_off(det, evaluation)
    _scores(spread, evaluation)
    return figure


def _trade_off(axes: Axes, evaluation: Evaluation) -> None:
    axes.set(
        title="DET, one to one", xlabel="false match rate", ylabel="false non-match rate", ylim=(-0.04, 1.04)
    )
    if "det_one_to_one" not in evaluation.curves:
        return _say(axes, "it needs both owners and strangers")
    fmr, fnmr = evaluation.figures["fmr"], evaluation.figures["fnmr"]
    least = 10 ** np.floor(np.log10(1 / fmr.count))  # linear below one error, so that none has a place
    axes.set_xscale("symlog", linthresh=least, linscale=0.4)
    axes.set_xlim(-least / 4, 1.1)
    axes.plot(*evaluation.curves["det_one_to_one"])
    axes.plot(fmr.value, fnmr.value, "o", color="black", label="operating point")
    axes.legend()


def _scores(axes: Axes, evaluation: Evaluation) -> None:
    axes.set(title="Scores", xlabel="score", ylabel="share of each kind")
    trials = evaluation.trials
    if not (seen := np.isfinite(trials.scores)).any():
        return _say(axes, "no probe showed anybody")
    bins = np.histogram_bin_edges(trials.scores[seen], 40)
    for label, chosen in (("same person", trials.genuine & seen), ("another", ~trials.genuine & seen)):
        if count := np.count_nonzero(chosen):
            axes.hist(
                trials.scores[chosen],
                bins.tolist(),
                weights=np.full(count, 1 / count),
                alpha=0.6,
                label=f"{label} ({count})",
            )
    if thresholds := [decision.threshold for decision in trials.decisions if decision.threshold is not None]:
        axes.axvline(
            np.median(thresholds).item(),
            color="black",
            label=f"median threshold, {np.median(thresholds):.1f}",
        )
    axes.legend()


def _say(axes: Axes, text: str) -> None:
    axes.text(0.5, 0.5, f"Not drawn: {text}.", ha="center", transform=axes.transAxes)
    axes.set(xticks=[], yticks=[])


def fit_figure(reading: Reading) -> Figure:
    from matplotlib.figure import Figure

    figure = Figure((2.6, 2.8))
    axes, centre = figure.add_axes((0, 0, 1, 1)), reading.fitted.mean(axis=0)
    for points, colour, size in ((reading.seen, "#778", 3.0), (reading.fitted, "#f70", 0.7)):
        x, y, z = (points - centre).T
        axes.scatter(np.r_[x - 0.5, z + 0.55], np.r_[-y, -y], size, colour, linewidths=0)
    axes.set(aspect="equal", xlim=(-1.15, 1.15))
    axes.axis("off")
    return figure


def image_tag(figure: Figure, description: str) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=100)
    return (
        f'<img alt="{description}" src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'
    )
