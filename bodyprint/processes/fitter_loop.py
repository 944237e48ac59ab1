"""The fitter process: bodies in, fits out."""

import time
from collections.abc import Callable
from pathlib import Path

from bodyprint.compiling import announce_compilation, warm_up_fitter
from bodyprint.processes.fit_bytes import encode_fit
from bodyprint.processes.messages import Bodies, End, Fits
from bodyprint.processes.transport import publisher, subscriber
from capture.cloud import BodyCloud
from capture.errors import InputError
from fitting.fitter import Fitter

_EMPTY_AFTER_S = 1.0


def run_fitter(prefix: Path, on_ready: Callable[[], None]) -> None:
    with publisher(prefix.with_suffix(".fits"), "fitter") as fits:
        announce_compilation()
        fitter = Fitter()
        warm_up_fitter(fitter)
        on_ready()
        fits.await_subscriber()  # before subscribing, so that a replay starts only when all three are ready

        stream, tracks, somebody_at = None, set[int](), time.monotonic()
        with subscriber(prefix.with_suffix(".bodies"), Bodies) as bodies:
            for message in bodies.messages():
                if isinstance(message, End):
                    return fits.finish(End(message.stamp, bodies.malformed))
                started_at = time.monotonic()
                try:
                    clouds = {data: BodyCloud.from_bytes(data) for data in message.clouds}
                except InputError as error:
                    bodies.refuse(message.stamp, error)
                    continue
                # A new capture numbers its tracks afresh.
                for track in tracks.difference(message.tracks if message.stamp.stream == stream else ()):
                    fitter.forget(track)
                stream, tracks = message.stamp.stream, set(message.tracks)
                found = [
                    encode_fit(fit, data) for data, cloud in clouds.items() if (fit := fitter.track(cloud))
                ]
                somebody_at = started_at if found else somebody_at
                bodies.say_nobody(started_at - somebody_at > _EMPTY_AFTER_S)
                picture = message.picture and message.picture.worked_on(started_at)
                fits.send(Fits(message.stamp, found, message.tracks, bodies.malformed, picture))
