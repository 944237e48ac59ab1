"""One stage at a time, for inspection and export."""

from bodyprint.cli.inspection import fit, landmarks, segment

COMMANDS = (segment.segment, fit.fit, landmarks.landmarks)
