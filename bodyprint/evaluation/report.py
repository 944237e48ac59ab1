"""An evaluation as a table, and as one self-contained page."""

import base64
import io
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bodyprint.errors import encodable
from bodyprint.evaluation.figures import RANKS, Evaluation
from bodyprint.evaluation.manifest import Skipped
from bodyprint.evaluation.readings import Reading
from bodyprint.evaluation.trials import Trials
from capture.storage.files import write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TITLES = {
    **{f"rank_{rank}": f"Rank-{rank}" for rank in RANKS},
    "map": "mAP",
    "eer": "Equal error rate, among rivals",
    "missed": "Enrolled, but not named",
    "misnamed": "Given another's name",
    "strangers_named": "Strangers named",
    "fmr": "One to one: false matches",
    "fnmr": "One to one: false non-matches",
    "eer_one_to_one": "One to one: equal error rate",
    "nearest": "Nearest neighbour (all against all)",
    "first_tier": "First tier",
    "second_tier": "Second tier",
    "e_measure": "E-measure",
    "dcg": "DCG",
    "kendall_tau": "Kendall's tau",
    "spearman_rho": "Spearman's rho",
}
_HEADINGS = ("", "value", "95% interval", "trials")
_WORST_CASES = 12
_STYLE = """body{font:16px system-ui,sans-serif;max-width:70em;margin:2em auto;padding:0 1em;color:#1c2430}
td,th{padding:.25em 1em;text-align:right;border-bottom:1px solid #dde}td:first-child{text-align:left}
table{border-collapse:collapse}img{max-width:100%}.cases{display:flex;flex-wrap:wrap;gap:1em}
figure{margin:0;width:16em;font-size:.85em;overflow-wrap:anywhere}"""


def table(evaluation: Evaluation) -> str:
    return "\n".join(f"{a:36}{b:>6}  {c:>14}  {d:>6}" for a, b, c, d in [_HEADINGS, *_rows(evaluation)])


def write_report(
    evaluation: Evaluation, settings: Mapping[str, object], skipped: list[Skipped], path: Path
) -> None:
    write_atomically(path, _page(evaluation, settings, skipped).encode())


def _rows(evaluation: Evaluation) -> list[tuple[str, str, str, str]]:
    return [
        (
            TITLES.get(name) or name.replace("fnmr_at_fmr_", "One to one: FNMR at FMR "),
            *(f"{figure.value:.3f}", f"{figure.low:.3f} to {figure.high:.3f}", str(figure.count)),
        )
        for name, figure in evaluation.figures.items()
    ]


def _page(evaluation: Evaluation, settings: Mapping[str, object], skipped: list[Skipped]) -> str:
    trials = evaluation.trials
    left_out = "".join(
        f"<li>{escape(f'{each.source} ({each.person}): {each.reason}')}</li>" for each in skipped
    )
    about = escape(
        ", ".join(
            f"{name.replace('_', ' ')}: {encodable(value)}" for name, value in settings.items() if value != []
        )
    )
    rows = "".join(f"<tr><td>{'</td><td>'.join(map(escape, row))}</td></tr>" for row in _rows(evaluation))
    return f"""<!doctype html><html lang="en"><meta charset="utf-8"><title>BodyPrint evaluation</title>
<style>{_STYLE}</style><h1>BodyPrint evaluation</h1>
<p>{len(trials.probes)} probes against {len(trials.people)} enrolled people. {about}.</p>
<table><tr><th>{"</th><th>".join(_HEADINGS)}</th></tr>{rows}</table>
<p>Intervals resample people, so where no error was seen they have no width and prove little.
Each probe is also tried as a stranger, with its own person taken out of the gallery.</p>
{_image(_plots(evaluation), "Curves and score distributions")}
<h2>Worst cases</h2><p>From the front and the side: readings in grey, the fit in orange.</p>
<div class="cases">{"".join(_worst_cases(trials))}</div>
{left_out and f"<h2>Skipped: {len(skipped)}</h2><ul>{left_out}</ul>"}</html>"""


def _plots(evaluation: Evaluation) -> Figure:
    from matplotlib.figure import Figure

    figure, curves = Figure((11, 7), layout="constrained"), evaluation.curves
    cmc, det, recall, spread = figure.subplots(2, 2).ravel()
    cmc.set(title="CMC", xlabel="rank", ylabel="share of probes")
    det.set(title="DET", xlabel="false matches", ylabel="false rejections", xscale="log", xlim=(1e-4, 1))
    recall.set(title="All against all", xlabel="recall", ylabel="precision", ylim=(0, 1.02))
    spread.set(title="Scores", xlabel="score", yticks=[])
    if "cmc" in curves:
        cmc.plot(np.arange(1, 21)[: len(curves["cmc"])], curves["cmc"][:20], marker="o")
        cmc.locator_params(axis="x", integer=True)
    for axes, name in ((det, "det"), (recall, "precision_recall")):
        axes.plot(*curves.get(name, ()))
    trials = evaluation.trials
    genuine, seen = trials.genuine, np.isfinite(trials.scores)
    for label, chosen in (("same person", genuine & seen), ("another", ~genuine & seen)):
        if chosen.any():
            spread.hist(trials.scores[chosen], 40, density=True, alpha=0.6, label=label)
    if thresholds := [decision.threshold for decision in trials.decisions if decision.threshold is not None]:
        spread.axvline(np.median(thresholds).item(), color="black", label="median threshold")
        spread.legend()
    return figure


def _worst_cases(trials: Trials) -> list[str]:
    """Those whose own score leads the best other by least; for strangers, those that score highest."""
    genuine, scores = trials.genuine, np.maximum(trials.scores, -1e3)
    leads = (scores * genuine).sum(axis=1) - np.where(genuine, -1e3, scores).max(axis=1)
    cases = []
    for index in np.argsort(leads, kind="stable")[:_WORST_CASES]:
        (entry, reading), decision = trials.probes[index], trials.decisions[index]
        best = ", ".join(f"{candidate.name} {candidate.score:.1f}" for candidate in decision.candidates[:2])
        lines = (
            f"{encodable(entry.source.name)} is {entry.person}",
            f"{decision.decision}: {decision.reason}",
            best,
        )
        picture = _image(_drawing(reading), "The cloud and its fit") if reading else ""
        cases.append(f"<figure>{picture}<figcaption>{'<br>'.join(map(escape, lines))}</figcaption></figure>")
    return cases


def _drawing(reading: Reading) -> Figure:
    from matplotlib.figure import Figure

    figure = Figure((2.6, 2.8))
    axes, centre = figure.add_axes((0, 0, 1, 1)), reading.fitted.mean(axis=0)
    for points, colour, size in ((reading.seen, "#778", 3.0), (reading.fitted, "#f70", 0.7)):
        x, y, z = (points - centre).T
        axes.scatter(np.r_[x - 0.5, z + 0.55], np.r_[-y, -y], size, colour, linewidths=0)
    axes.set(aspect="equal", xlim=(-1.15, 1.15))
    axes.axis("off")
    return figure


def _image(figure: Figure, description: str) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=100)
    return (
        f'<img alt="{description}" src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'
    )
