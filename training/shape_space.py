"""Two ways to find a population's main directions of shape. Both give a basis of vertex offsets."""

import numpy as np
from scipy.sparse import coo_matrix

from capture.arrays import F32, F64, Ints


def vertex_features(offsets: F32, mean: F32, faces: Ints) -> F32:
    """Vertex offsets (people, vertices, 3), weighted by the area round each vertex."""
    areas = np.bincount(faces.ravel(), triangle_areas(mean, faces).repeat(3) / 3)
    return (offsets * np.sqrt(areas).astype(np.float32)[:, None]).reshape(len(offsets), -1)


def triangle_features(offsets: F32, mean: F32, faces: Ints) -> F32:
    """The BodyPrint paper's per-triangle transforms (its Eq. 1), weighted by area.

    As the smoothing weight goes to zero, they take the template's two edges exactly to the person's, which
    is linear in the vertices.
    """
    edges = mean[faces[:, 1:]] - mean[faces[:, :1]]
    in_plane = np.linalg.inv(np.linalg.cholesky((edges @ edges.transpose(0, 2, 1)).astype(np.float64)))
    entries = (
        in_plane @ np.array([[-1, 1, 0], [-1, 0, 1]]) * np.sqrt(triangle_areas(mean, faces))[:, None, None]
    )
    rows, columns = np.arange(2 * len(faces)).repeat(3), faces.repeat(2, axis=0).ravel()
    gradient = coo_matrix((entries.ravel().astype(np.float32), (rows, columns))).tocsr()
    return np.stack([(gradient @ person).ravel() for person in offsets])


def principal_mixtures(features: F32, count: int) -> F64:
    """(count, people): the mixtures of people that make one deviation of each principal component."""
    _, vectors = np.linalg.eigh((features @ features.T).astype(np.float64))
    mixtures = vectors[:, : -count - 1 : -1].T
    return np.asarray(mixtures * np.sign(mixtures[:, :1]) / np.sqrt(len(features)))


def triangle_areas(vertices: F32, faces: Ints) -> F32:
    a, b, c = vertices[faces.T]
    return np.asarray(np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2)
