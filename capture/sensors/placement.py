"""Whether a sensor stands where the pipeline can work."""

import math
from collections.abc import Sequence

import numpy as np

from capture.frame import DepthFrame, level_axes
from capture.orientation import turn_advice, turn_from_gravity, turn_from_people
from capture.segmenter import Segmenter
from capture.sensors.checks import Check

_TALL_PERSON_M = 2.0
_GOOD_RANGE_M = (1.5, 3.2)
_MOST_ROLL_DEGREES, _MOST_TILT_DEGREES, _HIGHEST_M = 20, 40, 2.5  # about what the first guess was trained on


def placement(frames: Sequence[DepthFrame]) -> Check:
    """Whether there is a good distance at which the sensor would see a tall person from head to feet."""
    segmenter, frame = Segmenter(), frames[-1]
    segmenter.step(frame)
    floor = segmenter.floor
    if turn := turn_from_people(frames) or turn_from_gravity(floor.up if floor else frame.up):
        return Check("placement", False, "the picture is not upright", turn_advice(turn))
    if floor is None:
        fix = "Put the sensor 0.8 to 1.5 m up, tilt it down until it sees the floor, and clear the floor."
        return Check("placement", False, "no floor is in view", f"{fix} If it is on its side, add --rotate.")
    column = frame.lens.rays()[:, int(np.clip(frame.lens.cx, 0, frame.lens.width - 1))]
    column = column[~np.isnan(column[:, 0])]
    _, rise, ahead = level_axes(floor.up) @ np.column_stack([column, np.ones(len(column))]).T
    slopes = rise[ahead > 0] / ahead[ahead > 0]
    headroom = _TALL_PERSON_M - floor.sensor_height
    feet_from, _ = _distances_seen(-floor.sensor_height, slopes.min(), slopes.max())
    head_from, head_until = _distances_seen(headroom, slopes.min(), slopes.max())
    nearest = max(feet_from, head_from, _GOOD_RANGE_M[0])
    tilt = math.degrees(math.asin(-floor.up[2]))
    stance = f"{floor.sensor_height:.2f} m up, tilted {abs(tilt):.0f} degrees {'down' if tilt > 0 else 'up'}"
    roll = abs(math.degrees(math.atan2(floor.up[0], -floor.up[1])))
    if roll > _MOST_ROLL_DEGREES or abs(tilt) > _MOST_TILT_DEGREES or floor.sensor_height > _HIGHEST_M:
        detail = f"{stance} and {roll:.0f} sideways; bodies are not fitted well from there"
        return Check("placement", False, detail, "Set the sensor level, 0.8 to 1.5 m above the floor.")
    if nearest < min(head_until, _GOOD_RANGE_M[1]):
        return Check("placement", True, f"{stance}; sees head and feet from {nearest:.1f} m away")
    part, way = ("feet", "down") if feet_from > head_from and head_until == math.inf else ("head", "up")
    detail = f"{stance}; cuts off a tall person's {part} within {_GOOD_RANGE_M[1]} m"
    return Check(
        "placement", False, detail, f"Tilt the sensor {way}, and keep it 0.8 to 1.5 m above the floor."
    )


def _distances_seen(rise: float, lowest_slope: float, highest_slope: float) -> tuple[float, float]:
    """From and until what distance a point `rise` above the sensor lies between the two slopes."""
    steep, shallow = (highest_slope, lowest_slope) if rise > 0 else (-lowest_slope, -highest_slope)
    return abs(rise) / steep if steep > 0 else math.inf, abs(rise) / shallow if shallow > 0 else math.inf
