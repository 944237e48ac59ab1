"""Plays the .bag and .db3 files that RealSense's own tools record, through its SDK."""

import time
from collections.abc import Iterator
from contextlib import closing

from capture.errors import InputError, SensorError
from capture.sensors import realsense
from capture.sensors.device import StreamLost
from capture.sources.timed import TimedImage, TimedSource

_PATIENCE_S = 5.0


class RealSenseFile(TimedSource):
    def _images(self) -> Iterator[TimedImage]:
        try:
            context = realsense.new_context()
            playback = context.load_device(self.name)
            playback.set_real_time(False)  # which also makes it wait for us, and drop nothing
            with closing(realsense.RealSenseDevice(context, playback, "")) as device:
                stopped, heard_at = realsense.load_sdk().playback_status.stopped, time.monotonic()
                while time.monotonic() - heard_at < _PATIENCE_S:
                    has_ended = playback.current_status() == stopped
                    if depth := device.newest_depth():
                        yield TimedImage(depth[0], device.lens, depth[1], device.up())
                        heard_at = time.monotonic()
                    elif has_ended:
                        return
                self._warn("the recording stalls before its end. It may be damaged.")
        except SensorError as error:
            raise InputError(str(error)) from error
        except (RuntimeError, StreamLost) as error:
            raise InputError(f"the RealSense SDK cannot play it ({error}).") from error
