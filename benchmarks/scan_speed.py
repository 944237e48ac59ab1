"""Time and memory for scans: `python -m benchmarks.scan_speed`. Wall times need a quiet machine."""

import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import open3d

from benchmarks.workload import show
from bodyprint.core.scans import analyse_scan
from bodyprint.exports.ply import write_ply
from capture.scans import cleaned
from fitting.body.model import SHAPE_SIZE, load_model
from fitting.scans.heat import diffuse
from training.simulator import scanner
from training.simulator.outfits import Person

_REPEATS = 3


def write_scans(folder: Path) -> list[Path]:
    """A clean mesh of 15,000 vertices, then large ones in millimetres with noise and holes."""
    rng = np.random.default_rng(0)
    person = Person.draw(load_model().body(rng.normal(size=SHAPE_SIZE)), False, rng)
    figure = scanner.posed(
        scanner.undressed(person, rng, hair=False), scanner.standard_pose(person, rng), rng
    )
    scan = cleaned(scanner.scanned(figure, rng))
    write_ply(folder / "clean.ply", scan.vertices, scan.faces)
    mesh = open3d.io.read_triangle_mesh(folder / "clean.ply").subdivide_midpoint(3)
    mesh = mesh.simplify_vertex_clustering(0.0021)
    vertices, faces = np.array(mesh.vertices), np.array(mesh.triangles)
    faces = faces[vertices[faces, 1].max(axis=1) < -0.005]  # no soles
    write_ply(folder / "large.ply", 1000 * vertices + rng.normal(0, 0.3, vertices.shape), faces)
    open3d.io.write_triangle_mesh(folder / "large.obj", open3d.io.read_triangle_mesh(folder / "large.ply"))
    print(f"clean: {len(scan.vertices):,} vertices; large: {len(vertices):,}")
    return [folder / name for name in ("clean.ply", "large.ply", "large.obj")]


def time_in_process(path: Path) -> None:
    scan = analyse_scan(path).scan
    for name, work in (
        ("heat diffusion alone", lambda: diffuse(scan)),
        ("file to corrected landmarks", lambda: analyse_scan(path)),
    ):
        times = []
        for _ in range(_REPEATS):
            start = time.process_time(), time.perf_counter()
            work()
            times.append((time.process_time() - start[0], time.perf_counter() - start[1]))
        print("{:32}{:5.2f} s CPU {:5.2f} s wall".format(name, *np.min(times, axis=0)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        # In a process of its own, or the commands would inherit its peak of memory.
        with ProcessPoolExecutor(1) as pool:
            clean, *large = pool.submit(write_scans, Path(scratch)).result()
        known = "--gallery", Path(scratch) / "gallery.db"
        for scan, repeats in ((clean, _REPEATS), *((each, 1) for each in large)):
            show(f"landmarks {scan.name}", "landmarks", scan, repeats=repeats)
            for command in (("fit",), ("enroll", "Ada"), ("identify",)):
                show(f"{command[0]} {scan.name}", *command, scan, *known, repeats=repeats)
        time_in_process(clean)
