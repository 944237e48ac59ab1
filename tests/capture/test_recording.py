import resource
import signal
import tracemalloc
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from mcap.reader import make_reader
from mcap.writer import Writer

from capture.errors import InputError
from capture.frame import DepthFrame
from capture.lens import Lens
from capture.sources import SourceOptions, open_source, paced, pacing
from capture.storage import recording
from capture.storage.recording import RecordingWriter, decode_frame, encode_frame

LENS = Lens(48, 32, 40.0, 41.0, 24.0, 16.0, (0.1, 0, 0, 0.2, 0, 0), (1e-4, 2e-4), 1.7)


def frames_of(count, start_s=0.0):
    rng = np.random.default_rng(0)
    for index in range(count):
        depth_mm = rng.integers(0, 65536, (32, 48), np.uint16)
        yield DepthFrame(depth_mm, LENS, index, start_s + index / 30, (0.0, -0.8, 0.6))


def record(path, frames, **options):
    with RecordingWriter(path, **options) as writer:
        for frame in frames:
            writer.write(frame)
    return str(path)


def contents(frames):
    return [(frame.depth_mm.tobytes(), frame.lens, frame.index, frame.time_s, frame.up) for frame in frames]


@given(arrays(np.uint16, (32, 48)))
def test_frames_are_stored_losslessly(depth_mm):
    frame = DepthFrame(depth_mm, LENS, 3, 0.1)
    assert contents([decode_frame(encode_frame(frame))]) == contents([frame])


def test_a_recording_plays_back_exactly_and_is_plain_mcap(tmp_path):
    path = record(tmp_path / "Café scène.MCAP", frames_of(5, start_s=100))
    source = open_source(path)
    assert (source.frame_count, source.live) == (5, False)
    assert contents(source) == contents(frames_of(5, start_s=100))
    with (tmp_path / "Café scène.MCAP").open("rb") as file:
        assert len(list(make_reader(file).iter_messages())) == 5


@pytest.fixture(scope="module")
def unfinished(tmp_path_factory):
    """A recording's bytes as a kill would leave them, and its length after each frame."""
    path, ends = tmp_path_factory.mktemp("killed") / "a.mcap", []
    with RecordingWriter(path) as writer:
        for frame in frames_of(4):
            writer.write(frame)
            ends.append(path.stat().st_size)
        return path.read_bytes(), ends, path.with_name("b.mcap")


@given(st.floats(0, 1))
@example(0.0003)  # within the signature
def test_a_file_cut_anywhere_plays_every_whole_frame(unfinished, share):
    data, ends, path = unfinished
    length = round(share * len(data))
    path.write_bytes(data[:length])
    if whole := sum(end <= length for end in ends):
        assert contents(open_source(str(path))) == contents(frames_of(whole))
    else:
        with pytest.raises(InputError, match=r"truncated|empty"):
            list(open_source(str(path)))


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255))
def test_a_damaged_file_never_gives_other_pixels(unfinished, share, flip):
    data, _, path = unfinished
    damaged = bytearray(data)
    damaged[int(share**3 * len(data))] ^= flip
    path.write_bytes(damaged)
    try:
        played = {frame.depth_mm.tobytes() for frame in open_source(str(path))}
    except InputError:
        return
    assert played <= {frame.depth_mm.tobytes() for frame in frames_of(4)}


@contextmanager
def disk_of(size):
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_full_disk_is_reported_and_the_file_plays(tmp_path, caplog, overwrite):
    with disk_of(12_000), pytest.raises(InputError, match="first 3 frames still play"):
        record(tmp_path / "a.mcap", frames_of(10), overwrite=overwrite)
    assert contents(open_source(str(tmp_path / "a.mcap"))) == contents(frames_of(3))
    assert "truncated" in caplog.text


@pytest.mark.parametrize("name", ["old.mcap", "new.mcap"])
def test_a_disk_too_full_for_one_frame_changes_nothing(tmp_path, name):
    old = record(tmp_path / "old.mcap", frames_of(3))
    with disk_of(1000), pytest.raises(InputError, match="Free some space"):
        record(tmp_path / name, frames_of(10), overwrite=name == "old.mcap")
    assert [path.name for path in tmp_path.iterdir()] == ["old.mcap"]
    assert contents(open_source(old)) == contents(frames_of(3))


def test_a_time_beyond_mcap_s_range_is_still_recorded(tmp_path):
    path = record(tmp_path / "a.mcap", frames_of(1, start_s=1e300))
    assert contents(open_source(path)) == contents(frames_of(1, start_s=1e300))


def test_nothing_is_overwritten_unasked_or_for_nothing(tmp_path):
    path = record(tmp_path / "a.mcap", frames_of(3))
    with pytest.raises(InputError, match="already exists"):
        RecordingWriter(path)
    record(path, [], overwrite=True)
    assert len(list(open_source(path))) == 3
    record(path, open_source(path, SourceOptions(start_s=1 / 30)), overwrite=True)
    assert contents(open_source(path)) == contents(frames_of(3))[1:]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("a.mkv", "end in .mcap"),
        ("absent/a.mcap", "does not exist"),
        ("folder.mcap", "is a folder"),
        ("a" * 300 + ".mcap", "too long"),
    ],
    ids=["suffix", "no folder", "a folder", "long"],
)
def test_a_bad_destination_is_refused_at_once(tmp_path, name, cause):
    (tmp_path / "folder.mcap").mkdir()
    with pytest.raises(InputError, match=cause):
        RecordingWriter(tmp_path / name)


def test_a_recording_plays_on_once_it_is_moved(tmp_path):
    frames = iter(open_source(record(tmp_path / "a.mcap", frames_of(3))))
    next(frames)
    (tmp_path / "a.mcap").rename(tmp_path / "b.mcap")
    assert [frame.index for frame in frames] == [1, 2]


def test_a_newer_format_asks_for_an_upgrade(tmp_path, monkeypatch):
    open_source(record(tmp_path / "current.mcap", frames_of(1)))
    monkeypatch.setattr(recording, "FORMAT_VERSION", "2")
    with pytest.raises(InputError, match="Upgrade"):
        list(open_source(record(tmp_path / "a.mcap", frames_of(1))))


def test_another_program_s_mcap_is_named_as_such(tmp_path):
    with (tmp_path / "a.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start()
        writer.add_message(writer.register_channel("/camera", "cdr", 0), 0, b"data", 0)
        writer.finish()
    with pytest.raises(InputError, match="not made by BodyPrint"):
        list(open_source(str(tmp_path / "a.mcap")))


def test_a_window_counts_from_the_first_frame_and_a_loop_keeps_time_moving(tmp_path):
    path = record(tmp_path / "a.mcap", frames_of(12, start_s=50))
    assert [frame.index for frame in open_source(path, SourceOptions(start_s=0.1, end_s=0.2))] == [3, 4, 5]
    looped = iter(open_source(path, SourceOptions(end_s=0.1, loop=True)))
    frames = [next(looped) for _ in range(7)]
    assert [frame.index for frame in frames] == list(range(7))
    assert np.diff([frame.time_s for frame in frames]) == pytest.approx([1 / 30, 1 / 30, 1] * 2)
    assert np.array_equal(frames[0].depth_mm, frames[6].depth_mm)
    with pytest.raises(InputError, match="between the start and end"):
        list(open_source(path, SourceOptions(start_s=9, loop=True)))


def test_ten_times_the_frames_take_no_more_memory(tmp_path):
    peaks = []
    for count in (30, 30, 300):
        tracemalloc.start()
        path = record(tmp_path / f"{len(peaks)}.mcap", frames_of(count))
        assert sum(1 for _ in open_source(path)) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 50_000


@pytest.mark.parametrize("speed", [0.5, 1, 4])
def test_pacing_follows_the_recording_s_clock(monkeypatch, speed):
    slept = []
    monkeypatch.setattr(pacing.time, "sleep", slept.append)
    monkeypatch.setattr(pacing.time, "monotonic", lambda: 7 + sum(slept))
    assert len(list(paced(frames_of(31, start_s=20), speed))) == 31
    assert sum(slept) == pytest.approx(1 / speed)


def test_a_wild_timestamp_holds_the_replay_up_only_briefly(monkeypatch):
    slept = []
    monkeypatch.setattr(pacing.time, "sleep", slept.append)
    monkeypatch.setattr(pacing.time, "monotonic", lambda: sum(slept))
    frames = list(frames_of(4))
    frames[1] = replace(frames[1], time_s=1e30)
    assert len(list(paced(frames))) == 4
    assert slept == pytest.approx([0, 10, 0, 1 / 30])
