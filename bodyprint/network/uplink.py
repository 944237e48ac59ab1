"""A sensor host's end: it stands where the matcher would, and passes the fits on."""

import logging
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import zmq

from bodyprint.config import NetworkTable, load_config
from bodyprint.errors import ProcessError
from bodyprint.network.keys import as_text, from_text, read_key
from bodyprint.network.sockets import network_socket
from bodyprint.processes.messages import End, Fits, Report, encode
from bodyprint.processes.transport import subscriber
from capture.errors import InputError

_COMPLAIN_AFTER_S = 2.0
_REPLAY_PATIENCE_S = 10.0
_log = logging.getLogger("bodyprint")


def relay_settings(config: Path) -> tuple[NetworkTable, bytes, bytes]:
    """With this host's public and secret key."""
    network = load_config(config).network
    if not (network.hub and network.hub_key):
        raise InputError(f"{config} needs `hub` and `hub_key` in its [network] table.")
    return network, *read_key(config.parent / network.key_file)


def uplink_reports(config: Path, prefix: Path, on_ready: Callable[[], None]) -> Iterator[Report]:
    """A report, without events, for each frame that was sent. Live, the others are dropped."""
    network, public, secret = relay_settings(config)
    trouble = (
        f"The hub at {network.hub} does not answer. Check that it runs, that `hub_key` is its key, "
        f"and that its [network.sensors] lists this host's: {as_text(public)}"
    )
    with zmq.Context() as context, network_socket(context, zmq.DEALER) as socket:
        socket.curve_publickey, socket.curve_secretkey = public, secret
        socket.curve_serverkey = from_text(network.hub_key)
        socket.immediate = True  # nothing queues up while the hub is away
        try:
            socket.connect(f"tcp://{network.hub}")
        except zmq.ZMQError as error:
            raise InputError(f"{network.hub} is not the address of a hub: {error.strerror}.") from error
        on_ready()
        sent_at: float | None = time.monotonic()
        with subscriber(prefix.with_suffix(".fits"), Fits) as incoming:
            for message in incoming.messages():
                last = isinstance(message, End)
                patience_ms = int(1000 * _REPLAY_PATIENCE_S) if last or not message.stamp.live else 0
                if not socket.poll(patience_ms, zmq.POLLOUT):
                    if patience_ms:
                        raise ProcessError(trouble)
                    if sent_at and time.monotonic() - sent_at > _COMPLAIN_AFTER_S:
                        _log.warning("%s", trouble)
                        sent_at = None
                    continue
                socket.send(encode(message))
                sent_at = time.monotonic()
                if last and not socket.poll(patience_ms):
                    raise ProcessError(f"The hub at {network.hub} did not receive the whole source.")
                yield Report(message.stamp, [], message.malformed + incoming.malformed, sent_at, last)
