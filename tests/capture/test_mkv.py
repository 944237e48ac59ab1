import struct

import av
import numpy as np
import pytest

from capture.errors import InputError
from capture.sources import SourceOptions, open_source


@pytest.fixture
def three_frames(shared_data):
    return shared_data / "azure-kinect/synthetic_sdkwritten_3frames_laced_imu.mkv"


def edited(path, folder, edit):
    (folder / "edited.MKV").write_bytes(edit(path.read_bytes()))
    return str(folder / "edited.MKV")


def test_the_real_recording_matches_the_sdk(shared_data, caplog):
    (frame,) = open_source(str(shared_data / "azure-kinect/pyk4a_recording.mkv"))
    depth_mm = frame.depth_mm
    assert (np.count_nonzero(depth_mm), depth_mm.sum(), depth_mm[288, 320]) == (281_945, 380_924_829, 1939)
    assert frame.up == pytest.approx((0.0218, -0.9821, 0.1872), abs=1e-4)
    assert (frame.lens.fx, frame.lens.cy) == pytest.approx((504.6076, 348.8297), abs=1e-3)
    assert not caplog.text


def test_frames_come_in_order_with_their_times(three_frames, caplog):
    frames = list(open_source(str(three_frames)))
    assert [frame.depth_mm[288, 320] for frame in frames] == [1939, 1940, 1941]
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.033333, 0.066666])
    assert [frame.index for frame in open_source(str(three_frames), SourceOptions(start_s=1 / 30))] == [1, 2]
    assert not caplog.text


def test_a_truncated_file_plays_as_far_as_it_goes(three_frames, tmp_path, caplog):
    assert len(list(open_source(edited(three_frames, tmp_path, lambda data: data[:1_900_000])))) == 2
    assert "truncated" in caplog.text


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda data: data[:300], "truncated"),
        (lambda data: data[:500_000], "no complete depth frame"),
        (lambda data: b"not a video" * 99, "not a Matroska"),
        (lambda data: data.replace(b"calibration.json", b"somethingel.json"), "lacks its calibration"),
        (lambda data: data.replace(b"DEPTH", b"OTHER"), "no DEPTH track"),
        (lambda data: data.replace(b"NFOV_UNBINNED", b"WFOV_UNBINNED"), "size of its depth mode"),
    ],
)
def test_unusable_files_name_the_cause(three_frames, tmp_path, edit, cause):
    with pytest.raises(InputError, match=cause):
        list(open_source(edited(three_frames, tmp_path, edit)))


@pytest.fixture
def gappy(three_frames, tmp_path):
    """Two seconds in the binned mode's old spelling, less frames 5 and 6; depth is 1000 + index."""
    path = tmp_path / "gappy.mkv"
    with (
        av.open(str(three_frames)) as original,
        av.open(str(path), "w", options={"allow_raw_vfw": "1"}) as copy,
    ):
        stream = copy.add_stream("rawvideo", rate=30, width=320, height=288, pix_fmt="gray16be")
        stream.metadata.update(title="DEPTH", K4A_DEPTH_MODE="NFOV_2x2BINNED")
        copy.add_attachment(
            "calibration.json", "application/octet-stream", original.streams.attachments[0].data
        )
        for index in (*range(5), *range(7, 60)):
            image = av.VideoFrame.from_ndarray(np.full((288, 320), 1000 + index, np.uint16), "gray16be")
            image.pts = index
            copy.mux(stream.encode(image))
    header = struct.pack("<iiHH", 320, -288, 1, 16)  # FFmpeg leaves the pixel format's code after it blank
    return edited(path, tmp_path, lambda data: data.replace(header + bytes(4), header + b"b16g", 1))


def test_missing_frames_are_counted(gappy, caplog):
    source = open_source(gappy)
    assert [frame.depth_mm[0, 0] - frame.index for frame in source] == [1000] * 58
    assert source.missing_frames == 2 and "2 frame(s) are missing" in caplog.text


def test_seeking_lands_on_the_right_frame(gappy):
    frames = open_source(gappy, SourceOptions(start_s=1.5, end_s=1.6))
    assert [frame.depth_mm[0, 0] for frame in frames] == [1045, 1046, 1047]


def test_a_recording_that_was_never_closed_keeps_its_times(three_frames, tmp_path):
    def without_info(data):
        at = data.rindex(bytes.fromhex("1549a966"), 0, data.index(b"DEPTH"))
        size = (
            data[at + 4] & 0x7F
            if data[at + 4] & 0x80
            else 1 + (int.from_bytes(data[at + 4 : at + 6]) & 0x3FFF)
        )
        return data[:at] + b"\xec\x40" + bytes([size + 2]) + bytes(size + 2) + data[at + 5 + size :]

    frames = list(open_source(edited(three_frames, tmp_path, without_info)))
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.033333, 0.066666])
