"""Enrolling, identifying and verifying people, and the gallery that holds them."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from bodyprint.cli.batch import each_result, recogniser
from bodyprint.cli.options import (
    AsJson,
    EnrolmentId,
    Force,
    GalleryPath,
    Jobs,
    Name,
    SourceOrScan,
    SourcesOrLive,
    SourcesOrScans,
    StrangerRate,
    ZoneText,
    reads_sources,
)
from bodyprint.cli.output import emit, plural, show_enrolments, show_removal, tell
from bodyprint.defaults import LIVE_SOURCE, STRANGER_RATE, TOP_CANDIDATES, VERIFIED_GALLERY_SIZE, gallery_path
from bodyprint.errors import NotVerified, encodable

if TYPE_CHECKING:
    from bodyprint.core.subject import Progress
    from capture.sources import SourceOptions
    from matching.decision import Decision
    from matching.gallery.records import Enrolment


@reads_sources
def enroll(
    name: Name,
    sources: SourcesOrLive = None,
    *,
    options: SourceOptions,
    gallery: GalleryPath = None,
    zone: ZoneText = None,
    train: Annotated[bool, typer.Option(help="Adapt the metric to the new views.")] = True,
    force: Force = False,
    merge: Annotated[
        bool, typer.Option("--merge", help="The sources show one outfit from any sides: make one enrolment.")
    ] = False,
    jobs: Jobs = 1,
    as_json: AsJson = False,
) -> None:
    """Add a person to the gallery, or add to one who is in it.

    Live, it guides them: stand, turn once round, step back and forth, move the arms.
    If any source is bad, or seems to show somebody else, nothing is stored.
    """
    from matching.enrolment import check_name
    from matching.gallery.records import clean_name
    from matching.gallery.store import Gallery

    name, sources, here = clean_name(name), sources or [LIVE_SOURCE], recogniser(gallery, zone)
    if not force:  # before anybody stands up
        check_name(name, Gallery(gallery_path(gallery)).names())

    def prepare(source: str, progress: Progress | None) -> list[Enrolment]:
        if merge:
            return [here.prepare_merged(sources, options, progress, force=force)]
        return [recogniser(gallery, zone).prepare(source, options, progress)]

    prepared = each_result(
        f"Enrolling {name}",
        sources[:1] if merge else sources,
        prepare,
        jobs,
        as_json,
    )
    try:
        enrolled = here.add(name, [enrolment for _, enrolment in prepared], train=train, force=force)
    except typer.Exit:
        tell("Nothing was stored.")
        raise
    emit(as_json, enrolled, f"Enrolled {name} from {plural(len(sources), 'source')}.")
    if (size := len(here.people())) > VERIFIED_GALLERY_SIZE:
        tell(f"warning: the stranger rate is verified for {VERIFIED_GALLERY_SIZE} people, not {size}.")
    if enrolled.lookalikes:
        tell(f"warning: {name} could be taken for {', '.join(enrolled.lookalikes)}. Is it the same person?")


@reads_sources
def identify(
    sources: SourcesOrScans,
    *,
    options: SourceOptions,
    gallery: GalleryPath = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Candidates to list.")] = TOP_CANDIDATES,
    stranger_rate: StrangerRate = STRANGER_RATE,
    zone: ZoneText = None,
    jobs: Jobs = 1,
    as_json: AsJson = False,
) -> None:
    """Say who the main body of each source is, and which enrolled bodies are most like it."""
    from matching.gallery.store import Gallery

    Gallery(gallery_path(gallery)).require_anybody()
    recogniser(gallery, zone, stranger_rate)  # bad options, and any refit, come before the first source
    for source, decision in each_result(
        "Identifying",
        sources,
        lambda source, progress: [
            recogniser(gallery, zone, stranger_rate).identify(source, options, progress, top=top)
        ],
        jobs,
        as_json,
    ):
        _show(as_json, source, decision)


@reads_sources
def verify(
    name: Name,
    source: SourceOrScan = LIVE_SOURCE,
    *,
    options: SourceOptions,
    gallery: GalleryPath = None,
    stranger_rate: StrangerRate = STRANGER_RATE,
    zone: ZoneText = None,
    as_json: AsJson = False,
) -> None:
    """Check that the main body is this person. Exits with 0 only on a match."""
    here = recogniser(gallery, zone, stranger_rate)
    [(source, decision)] = each_result(
        "Verifying",
        [source],
        lambda source, progress: [here.verify(name, source, options, progress)],
        1,
        as_json,
    )
    _show(as_json, source, decision)
    if decision.decision != "match":
        raise NotVerified


def list_people(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="List this person's enrolments.")
    ] = None,
    gallery: GalleryPath = None,
    as_json: AsJson = False,
) -> None:
    """List the enrolled people, or one person's enrolments."""
    from matching.gallery.store import Gallery

    if name is not None:
        return show_enrolments(as_json, Gallery(gallery_path(gallery)).enrolments(name))
    people = Gallery(gallery_path(gallery)).people()
    width = max((len(person.name) for person in people), default=0)
    for person in people:
        enrolments = plural(person.enrolments, "enrolment") if person.enrolments else "must enrol again"
        emit(as_json, person, f"{person.name:{width}}  {person.enrolled_at[:10]}  {enrolments}")
    if not people:
        tell(f"Nobody is enrolled in {gallery_path(gallery)}.")


def remove(
    name: Name, enrolment: EnrolmentId = None, gallery: GalleryPath = None, as_json: AsJson = False
) -> None:
    """Erase a person, or one of their enrolments, with the stored views."""
    from matching.gallery.records import clean_name
    from matching.gallery.store import Gallery

    Gallery(gallery_path(gallery)).remove(name, enrolment)
    show_removal(as_json, clean_name(name), enrolment)


def train(
    online: Annotated[
        bool, typer.Option("--online", help="Fold in only what was enrolled since the last time.")
    ] = False,
    gallery: GalleryPath = None,
    as_json: AsJson = False,
) -> None:
    """Adapt the metric to the enrolled people."""
    views = recogniser(gallery, None).train(online=online)
    emit(as_json, {"views": views}, f"Learned from {plural(views, 'view')}.")


def _show(as_json: bool, source: str, decision: Decision) -> None:
    verdict = decision.name if decision.decision == "match" else f"{decision.decision}: {decision.reason}"
    scores = ", ".join(f"{candidate.name} {candidate.score:.1f}" for candidate in decision.candidates)
    text = f"{source}: {verdict}" + (f"  (scores: {scores})" if scores else "")
    emit(as_json, {"source": encodable(source), **asdict(decision)}, text)
