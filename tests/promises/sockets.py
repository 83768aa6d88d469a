"""Requests that an HTTP client would not leave unfinished, or would make slowly by the thousand."""

import selectors
import socket

from tests.support.users import WAIT


def opening(hub, request, *headers):
    """A connection that has sent these lines. An empty one ends the headers."""
    connection = socket.create_connection(("127.0.0.1", hub.port), timeout=WAIT)
    connection.sendall(
        "".join(f"{line}\r\n" for line in (f"{request} HTTP/1.1", "Host: hub", *headers)).encode()
    )
    return connection


def status_of(connection):
    return int(connection.recv(12).split()[1])


def take_first_answered(connections):
    with selectors.DefaultSelector() as selector:
        for connection in connections:
            selector.register(connection, selectors.EVENT_READ)
        ((answered, _),) = selector.select(WAIT)
    connections.remove(answered.fileobj)
    return answered.fileobj
