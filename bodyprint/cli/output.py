"""Results go to stdout, as text or JSON Lines. Progress and complaints go to stderr."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from bodyprint.errors import encodable

if TYPE_CHECKING:
    from bodyprint.core.subject import Progress
    from matching.gallery.records import EnrolmentSummary


def emit(as_json: bool, record: object, text: str) -> None:
    import msgspec

    print(msgspec.json.encode(record).decode() if as_json else text, flush=True)


def tell(text: object) -> None:
    print(encodable(text), file=sys.stderr, flush=True)


def complain(error: Exception) -> None:
    tell(f"error: {error}")


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def show_enrolments(as_json: bool, enrolments: list[EnrolmentSummary]) -> None:
    for each in enrolments:
        text = f"{each.id}  {each.enrolled_at[:19].replace('T', ' ')} UTC  {plural(each.views, 'view')}"
        emit(as_json, each, text + ("" if each.usable else ", of no use to this body model"))


def show_removal(as_json: bool, name: str, enrolment: str | None) -> None:
    if enrolment is None:
        emit(as_json, {"removed": name}, f"Erased {name}.")
    else:
        emit(as_json, {"removed": name, "enrolment": enrolment}, f"Erased enrolment {enrolment} of {name}.")


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """A bar on a terminal. Elsewhere only the advice for the person is printed, as it changes."""
    if not sys.stderr.isatty():
        said = None

        def advise(done: int, total: int | None, advice: str | None) -> None:
            nonlocal said
            if advice and advice != said:
                tell(said := advice)

        yield advise
        return

    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[advice]}", style="yellow", markup=False),
        console=Console(stderr=True, soft_wrap=True, markup=False, emoji=False, highlight=False),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),  # results that are piped must stay in the pipe
    ) as bars:
        task = bars.add_task(encodable(title), total=None, advice="")
        yield lambda done, total, advice: bars.update(task, completed=done, total=total, advice=advice or "")
