import json
import queue
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import zmq
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from bodyprint.config import MqttTable
from bodyprint.core.events import Event
from bodyprint.errors import ProcessError
from bodyprint.network.presence import open_presence
from capture.errors import InputError
from tests.rigs.certificates import make_certificates
from tests.rigs.login_rig import wait_until

SENSOR, NAME = "desk/#1+", 'Zoë "+/#'
VISIT = [
    Event("arrived", SENSOR, 4, 0.0),
    Event("hint", SENSOR, 4, 0.5, reason="face the sensor"),
    Event("unknown", SENSOR, 4, 0.7, score=2.0),
    Event("identified", SENSOR, 4, 1.0, NAME, 12.5),
    Event("left", SENSOR, 4, 2.0, NAME),
]
EVENTS = [f"bodyprint/+/{kind}" for kind in ("arrived", "identified", "left")]
HEARD = [("arrived", None), ("identified", NAME), ("left", NAME)]


@pytest.fixture
def path():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder) / "presence"


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def mosquitto(folder, port, *settings):
    config = folder / "mosquitto.conf"
    config.write_text("\n".join(["user root", f"listener {port} 127.0.0.1", *settings]))
    with subprocess.Popen(["/usr/sbin/mosquitto", "-c", config], stderr=subprocess.PIPE, text=True) as broker:
        try:
            assert any("running" in line for line in broker.stderr)
            yield
        finally:
            broker.terminate()


@pytest.fixture
def tls_broker(tmp_path, port):
    make_certificates(tmp_path)
    files = f"certfile {tmp_path}/server.pem", f"keyfile {tmp_path}/server.key"
    with mosquitto(tmp_path, port, "allow_anonymous true", *files):
        yield


@contextmanager
def listening(port, password=None, ca_file=None, topics=EVENTS):
    heard, client = queue.Queue(), Client(CallbackAPIVersion.VERSION2)
    if ca_file:
        client.tls_set(ca_file)
    if password:
        client.username_pw_set("office", password)
    client.on_subscribe = lambda *_: heard.put(None)
    client.on_message = lambda _client, _data, message: heard.put(message)
    client.connect("127.0.0.1", port)
    client.subscribe([(topic, 1) for topic in topics])
    client.loop_start()
    heard.get(timeout=30)
    yield lambda: heard.get(timeout=30)
    client.disconnect()
    client.loop_stop()


def over_zeromq(path, events, until_s=float("inf")):
    with zmq.Context() as context, context.socket(zmq.SUB) as subscriber:
        with open_presence(path, MqttTable()) as presence:
            assert path.stat().st_mode & 0o777 == 0o600
            subscriber.subscribe(b"")
            subscriber.connect(f"ipc://{path}")
            while not subscriber.poll(20):
                presence.publish(Event("arrived", "hello", 0, 0.0))
            for event in events:
                presence.advance(SENSOR, event.time_s)
                presence.publish(event)
            presence.advance(SENSOR, until_s)
            presence.publish(Event("left", "goodbye", 0, 0.0))
            heard = []
            while not heard or heard[-1]["sensor"] != "goodbye":
                topic, payload = subscriber.recv_multipart()
                heard.append(json.loads(payload))
                assert topic.decode() == heard[-1]["event"]
        assert list(path.parent.iterdir()) == []
    return [each for each in heard if each["sensor"] == SENSOR]


def test_a_visit_is_published_without_scores(path):
    heard = over_zeromq(path, VISIT)
    assert [(each["event"], each["name"]) for each in heard] == HEARD
    assert not any("score" in each for each in heard)


def test_a_track_that_loses_its_name_has_left(path):
    heard = over_zeromq(path, [*VISIT[:4], Event("unknown", SENSOR, 4, 1.5), Event("left", SENSOR, 4, 9.0)])
    assert [(each["event"], each["name"]) for each in heard] == [*HEARD, ("arrived", None), ("left", None)]


def test_somebody_who_is_hidden_for_a_moment_has_not_left(path):
    same_track = [Event("unknown", SENSOR, 4, 1.5), Event("identified", SENSOR, 4, 2.5, NAME)]
    new_track = [
        Event("left", SENSOR, 4, 3.0, NAME),
        Event("arrived", SENSOR, 5, 4.0),
        Event("identified", SENSOR, 5, 4.2, NAME),
    ]
    heard = over_zeromq(path, [*VISIT[:4], *same_track, *new_track], until_s=60)
    assert [(each["track"], each["name"]) for each in heard if each["event"] == "left"] == [(4, None)]


def test_a_departure_waits_three_seconds_unless_another_name_takes_the_track(path):
    assert [over_zeromq(path, VISIT, until_s)[-1]["event"] for until_s in (4.9, 5.1)] == [
        "identified",
        "left",
    ]
    heard = over_zeromq(path, [*VISIT[:4], Event("identified", SENSOR, 4, 1.5, "Bo")], until_s=1.5)
    assert [(each["event"], each["name"]) for each in heard] == [
        *HEARD,
        ("arrived", None),
        ("identified", "Bo"),
    ]


def test_a_second_publisher_cannot_take_the_socket(path):
    with open_presence(path, MqttTable()):
        first = path.stat().st_ino
        with pytest.raises(ProcessError, match="already"), open_presence(path, MqttTable()):
            pass
        assert path.stat().st_ino == first


def test_the_socket_replaces_no_file(path):
    path.write_text("a gallery")
    for taken in (path, path.parent, path / "below"):
        with pytest.raises(InputError, match="cannot publish"), open_presence(taken, MqttTable()):
            pass
    assert path.read_text() == "a gallery"


def test_mqtt_gets_the_visit_and_text_stays_text(path, port, tmp_path):
    (tmp_path / "password").write_text("s3cret \r\n# for the office\r\n")
    subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "users", "office", "s3cret"], check=True)
    settings = MqttTable("127.0.0.1", port=port, username="office", password_file=str(tmp_path / "password"))
    with mosquitto(tmp_path, port, f"password_file {tmp_path / 'users'}"), listening(port, "s3cret") as hear:
        with open_presence(path, settings) as presence:
            for event in VISIT:
                presence.publish(event)
        messages = [hear() for _ in HEARD]  # the last was held back until the end
        assert [each.topic for each in messages] == [f"bodyprint/desk%2F%231%2B/{kind}" for kind, _ in HEARD]
        assert [json.loads(each.payload)["name"] for each in messages] == [name for _, name in HEARD]


def test_a_broker_that_starts_late_holds_nothing_up(path, port, tmp_path, caplog):
    with open_presence(path, MqttTable("127.0.0.1", port=port)) as presence:
        deadline = time.monotonic() + 30
        while "cannot be reached" not in caplog.text:
            assert time.monotonic() < deadline
            presence.publish(VISIT[0])
            time.sleep(0.02)
        with mosquitto(tmp_path, port, "allow_anonymous true"), listening(port) as hear:
            presence.publish(VISIT[-1])
            while not hear().topic.endswith("/left"):
                pass


def test_mqtt_goes_over_tls(tls_broker, path, port, tmp_path):
    settings = MqttTable("127.0.0.1", port=port, ca_file=str(tmp_path / "ca.pem"))
    with listening(port, ca_file=settings.ca_file) as hear, open_presence(path, settings) as presence:
        presence.publish(VISIT[-1])
        assert json.loads(hear().payload)["name"] == NAME


@pytest.mark.parametrize(
    ("host", "authority", "complaint"),
    [
        ("127.0.0.1", "other.pem", "trusted"),
        ("localhost", "ca.pem", "trusted"),
        ("127.0.0.1", "", "wants TLS"),
    ],
)
def test_a_failed_handshake_is_reported(tls_broker, path, port, tmp_path, caplog, host, authority, complaint):
    with open_presence(path, MqttTable(host, port=port, ca_file=authority).with_files_in(tmp_path)):
        wait_until(lambda: caplog.text)
    assert complaint in caplog.text


def test_after_a_crash_a_late_subscriber_knows_not_to_trust_the_state(path, port, tmp_path):
    publisher = f"""
import os, sys
from pathlib import Path
from bodyprint.network.presence import *
with open_presence(Path({str(path)!r}), MqttTable("127.0.0.1", port={port})) as presence:
    presence.report_sensor("door")
    presence.publish(Event("identified", "door", 1, 0.0, "Ada"))
    sys.stdin.read()
"""
    with (
        mosquitto(tmp_path, port, "allow_anonymous true"),
        subprocess.Popen([sys.executable, "-c", publisher], stdin=subprocess.PIPE) as running,
    ):
        with listening(port, topics=["bodyprint/door/state"]) as hear:
            while json.loads(hear().payload) != {"people": 1, "names": ["Ada"], "working": True}:
                pass
        with listening(port, topics=["homeassistant/+/+/occupancy/config"]) as hear:
            config = json.loads(hear().payload)
        assert config["state_topic"] == "bodyprint/door/state"
        with listening(port, topics=[config["availability_topic"]]) as hear:
            assert hear().payload == b"online"
            running.kill()
            assert hear().payload == b"offline"
