"""Writing a replay's video and table. A file appears only once it is whole."""

import os
from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

from bodyprint.core.events import Event
from bodyprint.processes.messages import Report
from bodyprint.viewer.graphics.bodyprints import Bodyprints
from bodyprint.viewer.replay.decisions_csv import DecisionWriter
from bodyprint.viewer.replay.video import SUFFIXES, VideoWriter
from capture.errors import InputError
from capture.storage.files import Draft, writing
from matching.gallery.store import Gallery


class Export:
    """Checks both destinations at once, so that a slip costs no waiting."""

    def __init__(self, video: Path | None, table: Path | None, overwrite: bool) -> None:
        if video and video.suffix.lower() not in SUFFIXES:
            raise InputError(f"{video}: a video's name must end in one of {', '.join(SUFFIXES)}.")
        if table and table.suffix.lower() != ".csv":
            raise InputError(f"{table}: a table's name must end in .csv.")
        for path in filter(None, (video, table)):
            if os.path.lexists(path) and not (overwrite and path.is_file()):
                remedy = ", or add --overwrite" if path.is_file() else ""
                raise InputError(f"{path} already exists. Choose another name{remedy}.")
        self._video, self._table = video, table

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._drafts = {}
            for path in filter(None, (self._video, self._table)):
                with writing(path):
                    self._drafts[path] = stack.enter_context(Draft(path))
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def written(
        self, news: Iterable[Report | Event], title: str, gallery: Gallery
    ) -> Generator[Report | Event]:
        """Passes the news on. The files take their names when it has all gone by."""
        with writing(" and ".join(map(str, self._drafts))):
            with ExitStack() as stack:
                video = table = None
                if path := self._video:
                    video = VideoWriter(
                        self._drafts[path].path, path.suffix.lower(), title, Bodyprints(gallery)
                    )
                    stack.enter_context(closing(video))
                if path := self._table:
                    table = stack.enter_context(closing(DecisionWriter(self._drafts[path].path)))
                for item in news:
                    if isinstance(item, Report):
                        if video and item.scene:
                            video.write(item.scene)
                        if table:
                            for event in item.events:
                                table.write(item.stamp.sequence - item.last, event)
                    yield item
            for draft in self._drafts.values():
                draft.commit()
