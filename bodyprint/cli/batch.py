"""Works through many sources in order, in one process or several. A bad one does not stop the rest."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from bodyprint.cli.options import zone_from
from bodyprint.cli.output import complain, emit, progress_bar
from bodyprint.defaults import STRANGER_RATE
from bodyprint.errors import FAILURES, encodable, exit_status
from capture.errors import InputError

if TYPE_CHECKING:
    from bodyprint.core.subject import Progress
    from bodyprint.recogniser import Recogniser

_MOST_FOLDERS = 4

type Work[Item, Result] = Callable[[Item, Progress | None], Iterable[Result]]  # an item's text is its source


@cache
def recogniser(gallery: Path | None, zone: str | None, stranger_rate: float = STRANGER_RATE) -> Recogniser:
    """One for each process, however many sources it works on."""
    from bodyprint.recogniser import Recogniser

    return Recogniser(gallery, stranger_rate=stranger_rate, zone=zone_from(zone))


def each_result[Item, Result](
    title: str,
    sources: list[Item],
    work: Work[Item, Result],
    jobs: int,
    as_json: bool,
    on_failure: Callable[[str, Exception], None] = lambda *_: None,
) -> Iterator[tuple[str, Result]]:
    """Yields (source, result). Failures are reported as they come, and set the exit status at the end."""
    status = 0
    with progress_bar(title) as progress:
        for done, (source, outcomes) in enumerate(
            zip(sources, _outcomes(sources, work, jobs, progress), strict=True)
        ):
            for outcome in outcomes:
                if isinstance(outcome, Exception):
                    status = max(status, exit_status(outcome))
                    complain(outcome)
                    on_failure(str(source), outcome)
                    if as_json:
                        emit(as_json, {"source": encodable(source), "error": encodable(outcome)}, "")
                else:
                    yield encodable(source), outcome
            if len(sources) > 1:
                progress(done + 1, len(sources), None)
    if status:
        raise typer.Exit(status)


def export_stems(
    sources: list[str], out: Path | None, tag: str = "", picture: bool = False
) -> dict[str, Path]:
    """Where each source's files go in `out`, less their endings."""
    if out is None:
        if picture:
            raise InputError("--picture needs a folder to draw in: add --out DIR.")
        return {}
    owners = {stem + tag: source for source, stem in _distinct_stems(sources).items()}
    written = {
        (out / f"{stem}{ending}").resolve() for stem in owners for ending in (".ply", ".png")[: 1 + picture]
    }
    if endangered := [source for source in sources if Path(source).resolve() in written]:
        raise InputError(
            f"{endangered[0]} could be overwritten by an export. Choose another folder for --out."
        )
    return {source: out / stem for stem, source in owners.items()}


def _distinct_stems(sources: list[str]) -> dict[str, str]:
    """Namesakes get their folders in front, or else their endings behind, or else numbers."""

    def spellings(number: int, source: str) -> Iterator[str]:
        path = Path(source).absolute()
        words = [*path.parent.parts[1:], path.stem]
        yield from ("_".join(words[-count:]) for count in range(1, _MOST_FOLDERS + 2))
        yield path.name.replace(".", "_")
        yield f"{path.stem}_{number}"

    choices = {
        source: [re.sub(r"[:*?]", "-", each) for each in spellings(number, source)]
        for number, source in enumerate(dict.fromkeys(sources), 1)
    }
    counts = Counter(stem for stems in choices.values() for stem in {each.casefold() for each in stems})
    stems = {
        source: next((s for s in own if counts[s.casefold()] == 1), None) for source, own in choices.items()
    }
    if clashing := [source for source, stem in stems.items() if stem is None]:
        raise InputError(f"{clashing[0]} would be written under another source's name. Run it apart.")
    return {source: stem for source, stem in stems.items() if stem}


def _outcomes[Item, Result](
    sources: list[Item], work: Work[Item, Result], jobs: int, progress: Progress
) -> Iterator[Iterable[Result | Exception]]:
    if min(jobs, len(sources)) == 1:
        yield from (_attempt(work, source, progress if len(sources) == 1 else None) for source in sources)
        return

    from joblib import Parallel, delayed

    def whole(source: Item) -> list[Result | Exception]:
        return list(_attempt(work, source, None))

    warnings.filterwarnings("ignore", ".*adjusting the input task iterator")  # joblib's remark on Ctrl-C
    yield from Parallel(min(jobs, len(sources)), return_as="generator")(map(delayed(whole), sources))


def _attempt[Item, Result](
    work: Work[Item, Result], source: Item, progress: Progress | None
) -> Iterator[Result | Exception]:
    try:
        yield from work(source, progress)
    except FAILURES as error:
        yield error
