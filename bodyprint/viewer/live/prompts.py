"""What the page tells the room when there is something to do, and what that is."""

from dataclasses import dataclass
from typing import Literal

from bodyprint.viewer.link import Status
from bodyprint.viewer.live.state import ViewerState


@dataclass(frozen=True)
class Prompt:
    """`progress` runs from 0 to 1."""

    title: str
    advice: str = ""
    tone: Literal["plain", "good", "bad"] = "plain"
    progress: float | None = None


def outage(viewer: ViewerState) -> Prompt | None:
    """Why there is no picture, if there is none."""
    status = viewer.status
    if viewer.display_frame():
        return None
    if status is None or status.phase == "starting":
        waiting_for = status.message if status else ""
        if status and status.source.kind == "sensor" and status.health.get("capture") == "running":
            waiting_for = "The sensor is open. Waiting for its first depth."
        return Prompt("Starting…", waiting_for or "A few seconds, or up to a minute the first time.")
    if status.source.kind != "sensor":
        if status.phase == "failed":
            return Prompt("This recording cannot be played", status.message, "bad")
        return Prompt("Starting…")
    return _sensor_outage(status)


def _sensor_outage(status: Status) -> Prompt:
    if status.phase == "finished":
        return Prompt("The sensor has stopped", "It reached --end. Try the sensor again to go on.")
    if status.phase == "failed":
        return Prompt("No sensor" if status.is_sensors_fault else "It could not start", status.message, "bad")
    restarting = [stage for stage, health in status.health.items() if health != "running"]
    if restarting not in ([], ["capture"]):
        return Prompt(f"Restarting the {restarting[-1]}", "The picture comes back by itself.", "bad")
    return Prompt("Sensor lost", "Check its USB and power cables. The picture comes back by itself.", "bad")


def banner(viewer: ViewerState) -> Prompt | None:
    """The most pressing thing to say over the picture."""
    if volunteer := viewer.volunteer:
        advice = volunteer.advice[:1].upper() + volunteer.advice[1:]
        return Prompt(
            f"Enrolling {volunteer.name}",
            f"{advice} ({volunteer.guide.summary()}).",
            progress=volunteer.progress,
        )
    if viewer.feedback:
        return Prompt(viewer.feedback.text, tone="bad" if viewer.feedback.is_bad else "good")
    if not (viewer.status and (display_frame := viewer.display_frame())):
        return None
    if viewer.status.phase == "failed":
        return Prompt("The replay stopped early", viewer.status.message, "bad")
    if viewer.status.damage:
        return Prompt("This recording is not whole", viewer.status.damage.capitalize(), "bad")
    if not display_frame.bodies and viewer.status.advice:
        return Prompt("The picture is not upright", viewer.status.advice, "bad")
    if not display_frame.bodies and viewer.playback:
        return Prompt("Nobody in view", "Play on, or click a coloured part of the timeline.")
    if not display_frame.bodies:
        return Prompt("Nobody in view", "Step into the marked zone, and face the sensor.")
    if not (viewer.people.temporary or viewer.people.stored):
        return Prompt("Nobody is enrolled yet", "Type a name, tick the consent box, and press Enrol.")
    return None
