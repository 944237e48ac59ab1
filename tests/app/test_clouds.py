"""What one camera saw is a depth frame, in whatever form it was saved."""

import numpy as np
import pytest
from pypcd4 import Encoding, PointCloud

from bodyprint import Recogniser, SourceOptions
from bodyprint.exports.ply import write_ply
from capture.lens import Lens
from capture.sources import is_scan, open_source


def points_of(frame):
    depth = np.where(frame.depth_mm, frame.depth_mm / 1000, np.nan)
    return np.dstack([frame.lens.rays() * depth[..., None], depth]).astype(np.float32)


def write_pcd(path, points):
    cloud = PointCloud.from_xyz_points(points.reshape(-1, 3))
    cloud.metadata.height, cloud.metadata.width = points.shape[:2]
    cloud.save(path, Encoding.BINARY_COMPRESSED)


def readings(points):
    return points[np.isfinite(points).all(axis=2)]


WRITERS = {
    "organised.pcd": write_pcd,
    "xyz.npy": np.save,
    "millimetres.npy": lambda path, points: np.save(path, np.nan_to_num(1000 * points).astype(np.int16)),
    "list.npy": lambda path, points: np.save(path, readings(points)),
    "room.ply": lambda path, points: write_ply(path, readings(points)),
    "y-up.ply": lambda path, points: write_ply(path, readings(points) * (1, -1, -1)),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_cloud_measures_as_its_frame_does(people, gallery, tmp_path, name):
    frame, recogniser = next(iter(open_source(str(people["sim-a"])))), Recogniser(gallery)
    WRITERS[name](path := tmp_path / name, points_of(frame))
    found, expected = recogniser.fit(path), recogniser.fit(people["sim-a"], SourceOptions(end_s=0.01))
    assert found.scan is None and recogniser.identify(path).name == "sim-a"
    assert found.measurements_mm["stature"] == pytest.approx(expected.measurements_mm["stature"], abs=10)


def test_an_organised_cloud_gives_back_its_pinhole(tmp_path):
    lens, depth = Lens(64, 48, 60, 61, 30, 25), np.random.default_rng(0).integers(1500, 4000, (48, 64, 1))
    write_pcd(tmp_path / "a.pcd", np.dstack([lens.rays() * depth, depth]) / 1000)
    [frame] = open_source(str(tmp_path / "a.pcd"))
    assert np.array_equal(frame.depth_mm, depth[..., 0])
    np.testing.assert_allclose(frame.lens.rays(), lens.rays(), atol=1e-5)


def test_the_bodies_that_segment_writes_play_as_a_film(cli, people, gallery, tmp_path):
    cli("segment", people["sim-b"], "--end", 0.5, "--out", tmp_path / "bodies")
    assert len(list(open_source(str(tmp_path / "bodies")))) == 5
    assert Recogniser(gallery).identify(tmp_path / "bodies").name == "sim-b"


def test_a_whole_body_before_the_origin_is_still_a_scan(people, gallery, tmp_path):
    vertices, _ = Recogniser(gallery).fit(people["sim-a"], SourceOptions(end_s=0.01)).mesh()
    write_ply(tmp_path / "whole.ply", vertices)
    assert is_scan(str(tmp_path / "whole.ply"))
