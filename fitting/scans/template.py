"""The body model as scans need it: bare, and with distances along its skin."""

from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from capture.arrays import F32, F64
from fitting.body.model import SHAPE_SIZE, BodyModel, load_model
from fitting.body.rig import unit
from fitting.first_guess.format import KEYPOINTS
from fitting.scans.geodesics import Geodesics

SKIN = slice(len(KEYPOINTS), None)  # of a surface's points


@cache
def bare_model() -> BodyModel:
    """The solver's points lie on the skin, and the outfit coefficients move nothing."""
    model = load_model()
    surface, still = model.surface, np.zeros_like(model.mean_joints)
    mean = surface.mean - at_surface_points(model.typical_outfit, still)
    normals, basis = unit(at_surface_points(model.rig.normals(model.mean), still)), surface.basis.copy()
    basis[:, :, SHAPE_SIZE:] = 0
    return replace(model, surface=replace(surface, mean=mean, basis=basis, normals=normals))


@cache
def template_geodesics() -> Geodesics:
    model = load_model()
    return Geodesics(model.mean, model.faces)


def at_surface_points(at_vertices: F32, at_joints: F64) -> F32:
    """Values on the mesh, carried over to the solver's points."""
    weights, vertices = _nearest_vertices()
    on_skin = np.einsum("pk,pk...->p...", weights, at_vertices[vertices])
    return np.concatenate([at_joints, on_skin[len(at_joints) :]]).astype(np.float32)


def surface_vertices() -> NDArray[np.intp]:
    """The mesh's vertex nearest to each of the solver's points."""
    return _nearest_vertices()[1][:, 0]


@cache
def _nearest_vertices() -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    model = load_model()
    distances, vertices = KDTree(model.mean + model.typical_outfit).query(model.surface.mean, 3)
    weights = 1 / (distances + 1e-6)
    return weights / weights.sum(axis=1, keepdims=True), vertices
