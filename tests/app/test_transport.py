import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import zmq

from bodyprint.errors import ProcessError
from bodyprint.processes import transport
from bodyprint.processes.addresses import channel_prefix, endpoint
from bodyprint.processes.messages import Bodies, End, Fits, Stamp, encode
from bodyprint.processes.transport import Publisher, new_socket, publisher, subscriber
from capture.errors import InputError


def stamp(sequence, live=False):
    return Stamp("sensor", live, None, 7, sequence, 0.0, 0.0)


def bodies(sequence, live=False, size=0):
    return Bodies(stamp(sequence, live), [bytes(size)], [])


@pytest.fixture
def path(private_tmp):
    return private_tmp / "test.bodies"


@contextmanager
def raw_hop(path):
    with new_socket(zmq.XPUB) as socket:
        socket.bind(endpoint(path))
        with subscriber(path, Bodies) as incoming:
            Publisher(socket).await_subscriber()
            yield socket, incoming


def test_a_replay_reaches_a_late_and_slow_subscriber_whole(path):
    def publish():
        with publisher(path, "capture") as outgoing:
            outgoing.await_subscriber()
            for sequence in range(200):
                outgoing.send(bodies(sequence, size=50_000))
            outgoing.finish(End(stamp(200)))

    with ThreadPoolExecutor() as pool:
        published = pool.submit(publish)
        time.sleep(0.1)
        with subscriber(path, Bodies) as incoming:
            received = []
            for message in incoming.messages():
                received.append(message.stamp.sequence)
                time.sleep(0.3 if len(received) == 5 else 0.001)
        published.result()
    assert received == list(range(201))
    assert list(path.parent.iterdir()) == []


def test_live_skips_to_the_newest_and_drops_what_is_old(path, monkeypatch):
    with raw_hop(path) as (socket, incoming):
        monkeypatch.setattr(transport, "STALE_S", 60)
        for sequence in range(5):
            socket.send(encode(bodies(sequence, live=True)))
        time.sleep(0.2)
        assert next(incoming.messages()).stamp.sequence == 4

        monkeypatch.setattr(transport, "STALE_S", 0.05)
        socket.send(encode(bodies(5, live=True)))
        time.sleep(0.1)
        end = End(stamp(6, live=True))
        assert list(incoming.messages(on_silence=lambda: socket.send(encode(end)))) == [end]


def test_a_live_publisher_is_never_held_up(path):
    with publisher(path, "capture") as outgoing, subscriber(path, Bodies) as incoming:
        outgoing.await_subscriber()
        for sequence in range(500):
            outgoing.send(bodies(sequence, live=True, size=50_000))
        kept = incoming.messages(False, on_silence=lambda: outgoing.send(End(stamp(500, live=True))))
        assert 1 < len(list(kept)) < 500


def test_malformed_messages_are_dropped_and_counted(path):
    good = [bodies(0), End(stamp(1))]
    with raw_hop(path) as (socket, incoming):
        for data in b"", b"junk", b"BP\xff" + encode(good[0])[3:], encode(Fits(stamp(0), [], [], 0)):
            socket.send(data)
        for message in good:
            socket.send(encode(message))
        assert list(incoming.messages()) == good and incoming.malformed == 4


@pytest.mark.parametrize("sent", [[bodies(1)], [bodies(0), bodies(2)], [bodies(0), End(stamp(2))]])
def test_a_gap_in_a_replay_is_an_error(path, sent):
    with raw_hop(path) as (socket, incoming), pytest.raises(ProcessError, match="lost frames"):
        for message in sent:
            socket.send(encode(message))
        list(incoming.messages())


def test_a_replay_fails_when_its_subscriber_goes(path, eventually):
    with publisher(path, "capture") as outgoing:
        with subscriber(path, Bodies):
            outgoing.await_subscriber()
        eventually(lambda: not outgoing.has_subscriber())
        with pytest.raises(ProcessError, match="incomplete"):
            outgoing.send(bodies(0))


def test_the_publisher_hears_of_an_empty_room_only_while_its_subscriber_lives(path, eventually):
    with publisher(path, "test") as sender:

        def hears(*expected):
            eventually(lambda: (sender.has_subscriber(), sender.subscriber_sees_nobody) == expected, 10)

        with subscriber(path, Bodies) as receiver:
            for nobody in (False, True, False, True):
                receiver.say_nobody(nobody)
                hears(True, nobody)
        hears(False, False)


def test_a_second_publisher_does_not_steal_the_socket(path):
    with publisher(path, "capture") as first:
        with pytest.raises(ProcessError, match="Another capture"), publisher(path, "capture"):
            pass
        with subscriber(path, Bodies):
            assert first.has_subscriber(wait_ms=5000)


def test_a_file_where_the_socket_would_go_is_kept(path):
    path.write_text("mine")
    with pytest.raises(FileExistsError, match="in the way"), publisher(path, "capture"):
        pass
    assert path.read_text() == "mine"


def test_sockets_are_kept_private(private_tmp):
    folder = channel_prefix("hall").parent
    assert folder.parent == private_tmp and folder.stat().st_mode & 0o777 == 0o700
    with pytest.raises(InputError, match="channel"):
        channel_prefix("../hall")
    with pytest.raises(InputError, match="TMPDIR"):
        endpoint(folder / ("x" * 200))
    folder.chmod(0o755)
    with pytest.raises(ProcessError, match="not a private folder"):
        channel_prefix("hall")
