"""What a person is told when their view is no good for recognition."""

FEET_HIDDEN = "step back: feet not visible"
HEAD_HIDDEN = "step back: head not visible"
PARTLY_HIDDEN = "step into the open: part of the body is hidden"
TOO_FAR = "come closer"
TURNED_AWAY = "face the sensor"
CARRYING = "put the bag down, and stand clear of furniture"
POOR_FIT = "stand upright, with your arms at your sides"
