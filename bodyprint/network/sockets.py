"""What both ends of a network link have in common."""

import zmq

from bodyprint.processes.messages import MAX_MESSAGE_BYTES

_QUEUE_MESSAGES = 8
_PING_MS, _DEAD_MS = 1000, 15_000


def network_socket(context: zmq.Context[zmq.Socket[bytes]], kind: int) -> zmq.Socket[bytes]:
    socket = context.socket(kind)
    socket.linger, socket.hwm, socket.maxmsgsize, socket.ipv6 = 0, _QUEUE_MESSAGES, MAX_MESSAGE_BYTES, True
    # TCP alone would not notice a pulled cable.
    socket.heartbeat_ivl, socket.heartbeat_timeout = _PING_MS, _DEAD_MS
    return socket
