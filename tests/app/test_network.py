"""Relays and a hub on loopback."""

import json
import os
import signal
import socket
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
import zmq

from bodyprint.core.warm_up import warm_up_segmenter
from bodyprint.network.keys import from_text, read_key
from bodyprint.processes.fit_bytes import encode_fit
from bodyprint.processes.messages import MAX_MESSAGE_BYTES, VERSION, End, Fits, Stamp, encode
from fitting.fitter import Fitter


@pytest.fixture
def office(tmp_path, cli):
    """Keys and configs: the hub lists `door` and `desk`, and not `outsider`."""
    hosts = "hub", "door", "desk", "outsider"
    keys = {host: cli("key", tmp_path / f"{host}.key").out.strip() for host in hosts}
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    for host in hosts:
        (tmp_path / f"{host}.toml").write_text(
            f'[network]\nkey_file = "{host}.key"\nlisten = "{address}"\nhub = "{address}"\n'
            f'hub_key = "{keys["hub"]}"\n'
            f'[network.sensors]\ndoor = "{keys["door"]}"\ndesk = "{keys["desk"]}"\n'
        )
    return tmp_path, address, keys


@pytest.fixture
def hub(office, start, gallery, private_tmp, eventually):
    config, presence = office[0] / "hub.toml", private_tmp / "presence"
    running = start("hub", "--config", config, "--gallery", gallery, "--presence", presence, "--json")
    eventually(lambda: "listening" in running.err)
    return running


@pytest.fixture
def connect(office):
    folder, address, keys = office
    with zmq.Context() as context:
        context.linger, context.sndtimeo, opened = 0, 10_000, []

        def connect(host):
            opened.append(link := context.socket(zmq.DEALER))
            if host:
                link.curve_publickey, link.curve_secretkey = read_key(folder / f"{host}.key")
                link.curve_serverkey = from_text(keys["hub"])
            link.connect(f"tcp://{address}")
            return link

        yield connect
        for link in opened:
            link.close()


@pytest.fixture(scope="module")
def fit():
    return Fitter().fit(warm_up_segmenter()[0])


def seen(fit, sequence, track=1):
    stamp = Stamp("desk", True, None, 7, sequence, sequence / 30, time.monotonic())
    cloud = replace(fit.cloud, track=track).to_bytes()
    return Fits(stamp, [encode_fit(fit, cloud)], [track], 0)


def test_two_sensors_feed_one_gallery_and_a_dead_one_says_goodbye(
    hub, office, start, scene, people, private_tmp
):
    with zmq.Context() as context, context.socket(zmq.SUB) as presence:
        presence.subscribe(b"identified")
        presence.connect(f"ipc://{private_tmp}/presence")
        door = start("relay", "--depth-mode", "NFOV_2X2BINNED", "--config", office[0] / "door.toml", "--json")
        assert hub.next("identified").items() >= {"sensor": "door", "name": "sim-a"}.items()
        assert presence.poll(10_000) and json.loads(presence.recv_multipart()[1])["name"] == "sim-a"

    desk = start("relay", people["sim-b"], "--fast", "--config", office[0] / "desk.toml", "--json")
    assert desk.finish() == 0
    assert hub.next("left").items() >= {"sensor": "desk", "name": "sim-b"}.items()

    os.kill(door.popen.pid, signal.SIGKILL)
    assert hub.next("left").items() >= {"sensor": "door", "name": "sim-a"}.items()
    hub.popen.terminate()
    assert hub.finish() == 0 and hub.lines[-1]["malformed"] == 0


def test_a_second_hub_takes_nothing_and_only_listed_keys_get_in_each_under_its_own_name(
    hub, connect, fit, office, eventually, cli, gallery, private_tmp
):
    presence = (private_tmp / "presence").stat().st_ino
    for name, cause in (("presence", "already running"), ("another", "Cannot listen")):
        options = "--config", office[0] / "hub.toml", "--gallery", gallery, "--presence", private_tmp / name
        second = cli("hub", *options)
        assert second.status == 3 and cause in second.err
    assert (private_tmp / "presence").stat().st_ino == presence

    for track, host in enumerate([None, "outsider"], 10):
        message = encode(seen(fit, 0, track))
        with suppress(zmq.Again):  # once the hub has refused a link, a plain send would wait for ever
            connect(host).send(message, zmq.DONTWAIT)
    eventually(lambda: office[2]["outsider"] in hub.err)
    connect("door").send(encode(seen(fit, 0)))
    assert hub.next("arrived").items() >= {"sensor": "door", "track": 1}.items()
    hub.popen.terminate()
    assert hub.finish() == 0 and hub.lines[-1]["frames"] == 1


def test_oversized_malformed_stale_and_foreign_messages_are_dropped(hub, connect, fit):
    door, stale = connect("door"), encode(seen(fit, 1, track=5))
    with door.get_monitor_socket(zmq.EVENT_DISCONNECTED) as disconnections:
        door.send(bytes(MAX_MESSAGE_BYTES + 1))
        assert disconnections.poll(30_000)
        door.disable_monitor()
    time.sleep(0.7)
    broken = [
        replace(fit, shape=fit.shape[:3]),
        replace(fit, precision=0 * fit.precision),
        replace(fit, pose=np.nan * fit.pose),
        replace(fit, surface_residuals=-fit.surface_residuals),
    ]
    for data in encode(seen(fit, 0)), stale, b"junk", *(encode(seen(each, 1)) for each in broken):
        door.send(data)
    door.send_multipart([encode(seen(fit, 1)), b""])
    door.send(b"BP" + bytes([VERSION + 1]) + encode(seen(fit, 1))[3:])
    door.send(encode(End(seen(fit, 2).stamp)))
    assert door.poll(30_000)
    hub.popen.terminate()
    assert hub.finish() == 0
    assert [hub.lines[-1][each] for each in ("frames", "malformed", "dropped")] == [1, 7, 1]


def test_a_key_is_private_and_never_replaced(cli, tmp_path):
    path = tmp_path / "keys" / "host.key"
    public = cli("key", path).out
    assert path.stat().st_mode & 0o777 == 0o600 and public.strip() not in path.read_text()
    assert cli("key", path, "--json").lines == [{"public_key": public.strip()}]
    path.chmod(0o644)
    assert "chmod 600" in cli("key", path).err


@pytest.mark.parametrize(
    ("command", "settings", "cause"),
    [
        ("hub", "[network]", "[network.sensors]"),
        ("hub", '[network.sensors]\ndoor = "abc"', "the key of door must be"),
        ("relay", '[network]\nhub_key = "THE HUB KEY"', "hub_key must be"),
        ("hub", f'[network.sensors]\na = "{"a" * 64}"\nb = " {"A" * 64} "', "a key of its own"),
        ("hub", f'[network.sensors]\na = "{"a" * 64}"', "`bodyprint key` makes one"),
        ("hub", '[network]\nlisten = "*:70000"', "port"),
        ("relay", '[network]\nhub = "127.0.0.1:1"', "hub_key"),
    ],
)
def test_nothing_goes_on_the_network_without_keys(cli, tmp_path, command, settings, cause):
    (tmp_path / "config.toml").write_text(settings)
    result = cli(command, "--config", tmp_path / "config.toml")
    assert result.status == 2 and cause in result.err
