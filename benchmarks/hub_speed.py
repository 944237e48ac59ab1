"""One hub with 150 enrolled and 20 sensors: `python -m benchmarks.hub_speed`.

Two cores cannot fit for 20 sensors. So what one relay sends of a real person is kept, and 20 keys send it
again over loopback, each at the sensor's pace and from another moment.
"""

import json
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from threading import Thread

import psutil
import zmq
from msgspec.structs import replace

from benchmarks.api_speed import add_crowd
from benchmarks.workload import enrol_real_people, free_address, real_recordings, start
from bodyprint.network.keys import as_text, make_key, read_key
from bodyprint.processes.capture_loop import run_capture
from bodyprint.processes.fitter_loop import run_fitter
from bodyprint.processes.job import Job
from bodyprint.processes.messages import Fits, encode
from bodyprint.processes.transport import subscriber
from matching.gallery.store import Gallery

SENSORS, ENROLLED = 20, 150
_APART_S = 0.513


def relayed(source: Path, prefix: Path) -> list[Fits]:
    Thread(target=run_capture, args=(Job(str(source)), prefix, lambda: None), daemon=True).start()
    Thread(target=run_fitter, args=(prefix, lambda: None), daemon=True).start()
    with subscriber(prefix.with_suffix(".fits"), Fits) as incoming:
        return [message for message in incoming.messages() if isinstance(message, Fits)]


def send(messages: list[Fits], links: list[zmq.Socket[bytes]]) -> None:
    turns = [(each.stamp.time_s + at * _APART_S, at, each) for at in range(len(links)) for each in messages]
    started = time.monotonic()
    for due_s, at, message in sorted(turns, key=lambda turn: turn[0]):
        time.sleep(max(0, started + due_s - time.monotonic()))
        stamp = replace(message.stamp, live=True, captured_at=time.monotonic())
        links[at].send(encode(replace(message, stamp=stamp)))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, zmq.Context() as context:
        folder, address = Path(scratch), free_address()
        gallery = Gallery(enrol_real_people(folder / "gallery.db"))
        add_crowd(gallery, gallery.records(["s1"])["s1"][0].enrolment(), ENROLLED - len(gallery.names()))
        messages = relayed(real_recordings() / "one.mcap", folder / "relay")
        megabits = sum(8e-6 * len(encode(each)) for each in messages) / messages[-1].stamp.time_s
        paths = [folder / f"{name}.key" for name in ("bodyprint", *range(SENSORS))]
        for path in paths:
            make_key(path)
        (hub_key, _), *keys = map(read_key, paths)
        sensors = "".join(f'door{at} = "{as_text(public)}"\n' for at, (public, _) in enumerate(keys))
        (config := folder / "hub.toml").write_text(
            f'[network]\nlisten = "{address}"\n[network.sensors]\n{sensors}'
        )
        options = "--config", config, "--gallery", gallery.path, "--presence", folder / "presence", "--json"
        with start("hub", *options, stderr=subprocess.PIPE) as hub:
            assert hub.stderr
            next(line for line in hub.stderr if b"listening" in line)
            links = [context.socket(zmq.DEALER) for _ in keys]
            for link, key in zip(links, keys, strict=True):
                link.linger, link.curve_serverkey, (link.curve_publickey, link.curve_secretkey) = (
                    0,
                    hub_key,
                    key,
                )
                link.connect(f"tcp://{address}")
            (process := psutil.Process(hub.pid)).cpu_percent()
            send(messages, links)
            share = process.cpu_percent()
            hub.send_signal(signal.SIGTERM)
            *events, summary = map(json.loads, hub.communicate()[0].splitlines())
        for link in links:
            link.close()
    print(f"{SENSORS} sensors at {megabits:.1f} Mbit/s each take {share:.0f}% of a core")
    print("{frames} frames, {dropped} dropped, 95% within {latency_ms_p95} ms".format(**summary))
    named = {(each["sensor"], each["name"]) for each in events if each["event"] == "identified"}
    print("sensors that gave each name:", dict(Counter(name for _, name in named)))


if __name__ == "__main__":
    main()
