"""An evaluation as a table, and as one self-contained page."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path

from bodyprint.errors import encodable
from bodyprint.evaluation import plots
from bodyprint.evaluation.figures import RANKS, Evaluation
from bodyprint.evaluation.manifest import Entry, Skipped
from bodyprint.evaluation.trials import Trials
from capture.storage.files import write_atomically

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
_NAMED, _MISSED, _MISNAMED = "named", "not named", "misnamed"
_REFUSED, _LET_IN = "refused", "named as a stranger"
_PICTURES = 24
_STYLE = """body{font:16px system-ui,sans-serif;max-width:70em;margin:2em auto;padding:0 1em;color:#1c2430}
td,th{padding:.25em 1em;text-align:right;border-bottom:1px solid #dde}:is(td,th):first-child{text-align:left}
td{overflow-wrap:anywhere}.verdict{font-size:1.3em}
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
    outcomes = [_outcome(trials, at) for at in range(len(trials.probes))]
    left_out = "".join(
        f"<li>{escape(f'{each.source} ({each.person}): {each.reason}')}</li>" for each in skipped
    )
    about = ", ".join(
        f"{name.replace('_', ' ')}: {encodable(value)}" for name, value in settings.items() if value != []
    )
    return f"""<!doctype html><html lang="en"><meta charset="utf-8"><title>BodyPrint evaluation</title>
<style>{_STYLE}</style><h1>BodyPrint evaluation</h1>
<p class="verdict">{_verdict(trials, outcomes)}</p><p>{_thresholds(trials)} Settings: {escape(about)}.</p>
{_table(_HEADINGS, _rows(evaluation))}
<p>Intervals resample people, so where no error was seen they have no width and prove little.
Each probe is also tried as a stranger, with its own person taken out of the gallery.</p>
{plots.image_tag(plots.curves_figure(evaluation), "Curves and score distributions")}
<h2>By person</h2>{_by_person(trials, outcomes)}{_failures(trials, outcomes)}
{left_out and f"<h2>Skipped: {len(skipped)}</h2><ul>{left_out}</ul>"}</html>"""


def _outcome(trials: Trials, at: int) -> str:
    name, is_enrolled = trials.decisions[at].name, trials.genuine[at].any()
    if name is None:
        return _MISSED if is_enrolled else _REFUSED
    return _NAMED if name == trials.probes[at][0].person else _MISNAMED if is_enrolled else _LET_IN


def _verdict(trials: Trials, outcomes: list[str]) -> str:
    counts, tried = Counter(outcomes), [each for each in trials.as_strangers if each]
    own = counts[_NAMED] + counts[_MISSED] + counts[_MISNAMED]
    return (
        f"With {len(trials.people)} enrolled, {counts[_NAMED]} of their {own} probes were named, "
        f"{counts[_MISSED]} got no name and {counts[_MISNAMED]} got another's; "
        f"{sum(bool(each.name) for each in tried)} of {len(tried)} "
        "strangers were named."
    )


def _thresholds(trials: Trials) -> str:
    def span(values: list[float]) -> str:
        return " to ".join(dict.fromkeys(f"{each(values):.1f}" for each in (min, max)))

    among = [each.threshold for each in trials.decisions if each.threshold is not None]
    alone = [each for each in trials.one_to_one_thresholds.tolist() if math.isfinite(each)]
    text = (
        f"The threshold, which follows each probe's pose and length, was {span(among)}"
        if among
        else "No threshold was applied"
    )
    return text + (f", and {span(alone)} one to one." if alone else ".")


def _by_person(trials: Trials, outcomes: list[str]) -> str:
    counts = defaultdict[str, Counter[str]](Counter)
    for (entry, _), outcome, as_stranger in zip(trials.probes, outcomes, trials.as_strangers, strict=True):
        counts[entry.person].update(
            ["probes", outcome] + [_LET_IN] * bool(outcome != _LET_IN and as_stranger and as_stranger.name)
        )
    enrolments, columns = (
        Counter(each.person for each in trials.enrolments),
        ("probes", _NAMED, _MISSED, _MISNAMED, _LET_IN),
    )
    rows = [
        (name, str(enrolments[name]), *(str(counts[name][each]) for each in columns))
        for name in dict.fromkeys([*trials.people, *counts])
    ]
    return _table(("person", "enrolments", *columns), rows)


def _failures(trials: Trials, outcomes: list[str]) -> str:
    """Wrong names first, and then misses, the furthest first. A stranger who is refused is no failure."""
    found = []
    for at, outcome in enumerate(outcomes):
        if outcome not in (_NAMED, _REFUSED):
            found.append((outcome, at, trials.decisions[at]))
        if outcome != _LET_IN and (decision := trials.as_strangers[at]) and decision.name:
            found.append((_LET_IN, at, decision))
    if not found:
        return "<h2>Failures: none</h2>"
    found.sort(key=lambda each: (each[0] == _MISSED, -math.inf if each[2].score is None else each[2].score))
    rows, pictures = [], list[str]()
    for number, (outcome, at, decision) in enumerate(found, 1):
        entry, reading = trials.probes[at]
        best = ", ".join(f"{each.name} {each.score:.1f}" for each in decision.candidates[:2])
        needed = "" if decision.threshold is None else f"{decision.threshold:.1f}"
        rows.append((f"{number}. {_label(entry)}", entry.person, outcome, decision.reason, best, needed))
        if reading and len(pictures) < _PICTURES:
            picture = plots.image_tag(plots.fit_figure(reading), "The cloud and its fit")
            pictures.append(f"<figure>{picture}<figcaption>{escape(rows[-1][0])}</figcaption></figure>")
    table = _table(("probe", "person", "outcome", "reason", "best scores", "threshold"), rows)
    return f"""<h2>Failures: {len(found)}</h2>{table}
<p>The first {len(pictures)} that show somebody, from the front and the side:
readings in grey, the fit in orange.</p>
<div class="cases">{"".join(pictures)}</div>"""


def _label(entry: Entry) -> str:
    window = f", {entry.start_s or 0:g} s to {f'{entry.end_s:g} s' if entry.end_s else 'the end'}"
    return encodable(entry.source) + window * bool(entry.start_s or entry.end_s)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = "".join(f"<tr><td>{'</td><td>'.join(map(escape, row))}</td></tr>" for row in rows)
    return f"<table><tr><th>{'</th><th>'.join(headings)}</th></tr>{cells}</table>"
