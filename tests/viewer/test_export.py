import csv
import tempfile
from contextlib import closing
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bodyprint import Event
from bodyprint.bundled import VISIT
from bodyprint.viewer.graphics.palette import OF_STATE
from bodyprint.viewer.replay.decisions_csv import DecisionWriter


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_video_and_the_table_hold_what_the_pipeline_decided(cli, gallery, tmp_path):
    video, table = tmp_path / "out.mp4", tmp_path / "out.csv"
    window = "--start", 6.5, "--end", 9
    result = cli("replay", VISIT, *window, "--video", video, "--csv", table, "--gallery", gallery, "--json")
    *events, summary = result.lines
    assert result.status == 0 and {path.name for path in tmp_path.iterdir()} == {
        "out.mp4",
        "out.csv",
        gallery.name,
    }
    assert [(row["event"], float(row["time_s"]), row["name"]) for row in rows_of(table)] == [
        (event["event"], event["time_s"], event.get("name", "")) for event in events
    ]
    with av.open(str(video)) as container:
        frames = list(container.decode(video=0))
    assert len(frames) == summary["frames"] and frames[-1].time == pytest.approx(2.4, abs=0.01)

    def is_named(frame):
        depth_image = frame.to_ndarray(format="rgb24")[70:640, :660].astype(int)
        return (np.abs(depth_image - OF_STATE["named"]).max(axis=2) < 30).sum() > 100

    (named,) = (int(row["frame"]) for row in rows_of(table) if row["event"] == "identified")
    assert not is_named(frames[named - 1]) and is_named(frames[named]) and is_named(frames[-1])


def test_a_line_break_in_the_source_s_name_does_not_stop_the_video(cli, gallery, tmp_path):
    (source := tmp_path / "two\r\nlines\u2029.mcap").symlink_to(VISIT)
    result = cli("replay", source, "--end", 0.2, "--video", tmp_path / "out.mkv", "--gallery", gallery)
    assert result.status == 0 and (tmp_path / "out.mkv").exists()


def test_a_slip_is_named_and_loses_nothing(cli, gallery, tmp_path):
    (earlier := tmp_path / "earlier.csv").write_text("kept")
    for arguments, cause in [
        ((VISIT,), "Give --video"),
        ((VISIT, "--csv", earlier), "add --overwrite"),
        ((VISIT, "--csv", gallery, "--overwrite"), "must end in .csv"),
        ((VISIT, "--video", tmp_path / "out.gif"), ".mp4"),
        ((VISIT, "--video", tmp_path / "absent" / "out.mp4"), "No such file"),
        (("kinect", "--csv", tmp_path / "out.csv"), "needs a recording"),
        (("missing.mcap", "--csv", earlier, "--overwrite", "--video", tmp_path / "out.mp4"), "no such file"),
    ]:
        result = cli("replay", *arguments, "--gallery", gallery)
        assert result.status == 2 and cause in result.err
    assert earlier.read_text() == "kept" and set(tmp_path.iterdir()) == {earlier, gallery}


@given(st.text("=+-@ ,;\"'1aé\uff1d", min_size=1))
def test_no_name_becomes_a_formula(name):
    with tempfile.TemporaryDirectory() as folder:
        with closing(DecisionWriter(path := Path(folder) / "out.csv")) as table:
            table.write(0, Event("identified", "sensor", 1, 0.0, name, -1.5))
        (row,) = rows_of(path)
    assert row["name"] in (name, f"'{name}") and not row["name"].strip().startswith(tuple("=+-@\uff1d"))
    assert row["score"] == "-1.5"
