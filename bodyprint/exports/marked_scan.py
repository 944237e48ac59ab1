"""A scan with its landmarks, as one coloured mesh."""

import numpy as np
from scipy.spatial import ConvexHull

from bodyprint.exports.colours import Colours, heat_colours, label_colour
from capture.scan import Faces, Points, area_vectors, normalised
from fitting.scans.fit import ScanFit

_RADIUS = 0.012


def marked_scan(fit: ScanFit) -> tuple[Points, Faces, Colours]:
    """The cleaned scan, coloured by the finest autodiffusion function, with a ball at each fine landmark."""
    ball, ball_faces = _ball()
    vertices, faces, colours = [fit.scan.vertices], [fit.scan.faces], [heat_colours(fit, "fine")]
    for landmark in fit.landmarks:
        if landmark.scale == "fine":
            faces.append(ball_faces + sum(map(len, vertices)))
            vertices.append(ball + landmark.position_m)
            colours.append(np.tile(label_colour(landmark.label), (len(ball), 1)))
    return np.concatenate(vertices), np.concatenate(faces), np.concatenate(colours)


def _ball() -> tuple[Points, Faces]:
    vertices = _RADIUS * normalised(
        np.array([corner for corner in np.ndindex(3, 3, 3) if corner != (1, 1, 1)]) - 1
    )
    faces = ConvexHull(vertices).simplices
    inward = np.sum(area_vectors(vertices, faces) * vertices[faces[:, 0]], axis=1) < 0
    return vertices, np.where(inward[:, None], faces[:, ::-1], faces)
