import os
import signal

from bodyprint import Event, Recogniser, SourceOptions
from bodyprint.bundled import VISIT
from bodyprint.processes.job import Job
from bodyprint.processes.supervisor import Supervisor
from capture.sources import open_source


def test_the_demo_names_the_enrolled_and_not_the_stranger(cli, truth, private_tmp):
    result = cli("demo", "--fast", "--json")
    *events, summary = result.lines
    assert result.status == 0 and list(private_tmp.iterdir()) == []
    with open_source(str(VISIT)) as source:
        assert (summary["event"], summary["frames"], summary["dropped"]) == ("summary", source.frame_count, 0)
    tracks = [[event for event in events if event["track"] == number + 1] for number in range(len(truth))]
    assert sum(map(len, tracks)) == len(events)
    for visit, (arrived, verdict, left) in zip(truth, tracks, strict=True):
        assert (arrived["event"], left["event"], verdict.get("name")) == ("arrived", "left", visit["name"])
        assert visit["start_s"] <= verdict["time_s"] < visit["end_s"]
        assert visit["name"] or left["time_s"] - verdict["time_s"] > 8, "time to point the stranger out"


def test_a_replay_repeats_at_any_speed_and_with_the_processes_apart(start, gallery):
    window = ("--start", 5, "--end", 8)
    flat_out = Recogniser(gallery).watch(VISIT, SourceOptions(start_s=5, end_s=8))
    expected = [
        (each.event, each.time_s, each.name, each.score) for each in flat_out if isinstance(each, Event)
    ]
    assert len(expected) >= 3

    paced = start("run", VISIT, *window, "--speed", 2, "--gallery", gallery, "--json")
    assert paced.finish() == 0
    assert paced.lines[-1]["fps"] < 2 * 1.1 * paced.lines[-1]["frames"] / 3
    apart = [
        start("capture", VISIT, *window, "--fast"),
        start("fitter"),
        start("matcher", "--gallery", gallery, "--json"),
    ]
    assert [process.finish() for process in apart] == [0, 0, 0]
    for lines in paced.lines, apart[2].lines:
        keys = ("event", "time_s", "name", "score")
        assert [tuple(map(line.get, keys)) for line in lines[:-1]] == expected


def test_a_replay_fails_loudly_when_a_process_dies(start, gallery, nothing_left):
    run = start("run", VISIT, "--gallery", gallery, "--json")
    run.next("arrived")
    children = run.children()
    os.kill(children["fitter"], signal.SIGKILL)
    assert run.finish() == 3
    assert "fitter process was killed" in run.err and "Traceback" not in run.err
    assert "summary" not in [line["event"] for line in run.lines]
    nothing_left(children)


def test_a_loop_goes_round_and_a_killed_supervisor_leaves_nothing(start, gallery, people, nothing_left):
    run = start("run", people["sim-b"], "--loop", "--fast", "--gallery", gallery, "--json")
    first, second = run.next("identified"), run.next("identified")
    assert first["name"] == second["name"] == "sim-b" and first["track"] != second["track"]
    children = run.children()
    run.popen.kill()
    nothing_left(children)


def test_a_bad_source_stops_the_run_with_its_message(cli, private_tmp):
    result = cli("run", "missing.mcap", "--json")
    assert (result.status, result.lines) == (2, []) and "missing.mcap: no such file" in result.err
    assert list(private_tmp.iterdir()) == []


def test_drawing_changes_no_event_and_resting_spares_messages(gallery):
    def reports(scenes):
        job = Job(str(VISIT), SourceOptions(start_s=7, end_s=22), gallery=str(gallery), scenes=scenes)
        with Supervisor(job) as supervisor:
            return list(supervisor.news()), supervisor.statistics.summary()

    (plain, summary), (drawn, _) = reports(False), reports(True)
    events = [[event for report in each for event in report.events] for each in (plain, drawn)]
    assert events[0] == events[1] and {"identified", "unknown"} <= {event.event for event in events[0]}
    assert len(plain) < len(drawn) == summary.frames + 1 and summary.dropped == 0
    assert any(report.scene.resting and report.scene.fits for report in drawn[:-1])
