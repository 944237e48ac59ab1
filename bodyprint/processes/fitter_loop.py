"""The fitter process: bodies in, fits out."""

import time
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path

from bodyprint.core.warm_up import announce_compilation, warm_up_fitter
from bodyprint.processes.fit_bytes import encode_fit
from bodyprint.processes.messages import Bodies, End, Fits
from bodyprint.processes.transport import publisher, subscriber
from capture.cloud import BodyCloud
from capture.errors import InputError
from fitting.fitter import Fitter

_EMPTY_AFTER_S = 1.0
_track = attrgetter("cloud.track")


def run_fitter(prefix: Path, on_ready: Callable[[], None]) -> None:
    with publisher(prefix.with_suffix(".fits"), "fitter") as fits:
        announce_compilation()
        fitter, for_drawing = Fitter(), Fitter()  # apart, so that a page changes no decision
        warm_up_fitter()
        on_ready()
        fits.await_subscriber()  # before subscribing, so that a replay starts only when all three are ready

        stream, somebody_at = None, time.monotonic()
        with subscriber(prefix.with_suffix(".bodies"), Bodies) as bodies:
            for message in bodies.messages():
                if isinstance(message, End):
                    return fits.finish(End(message.stamp, bodies.malformed))
                started_at = time.monotonic()
                try:
                    clouds = {BodyCloud.from_bytes(data): data for data in message.clouds}
                except InputError as error:
                    bodies.refuse(message.stamp, error)
                    continue
                if message.stamp.stream != stream:
                    stream = message.stamp.stream
                    fitter.reset()
                    for_drawing.reset()
                due = [cloud for cloud in clouds if cloud.track not in message.resting]
                drawn = [cloud for cloud in clouds if cloud not in due and fitter.follows(cloud.track)]
                found = fitter.step(due, message.tracks) + for_drawing.step(drawn, message.tracks)
                somebody_at = started_at if found else somebody_at
                bodies.say_nobody(started_at - somebody_at > _EMPTY_AFTER_S)
                encoded = [encode_fit(fit, clouds[fit.cloud]) for fit in sorted(found, key=_track)]
                picture = message.picture and message.picture.worked_on(started_at)
                unfitted = message.hidden, message.resting
                fits.send(Fits(message.stamp, encoded, message.tracks, bodies.malformed, picture, *unfitted))
