"""Messages between two processes that take turns.

A message is written to a file in memory that both hold, and one byte on a socket says that it is there. A row of logits
is larger than a socket's buffer, so sending the row itself would make the two wait for each other several times.
"""

import os
import pickle
import socket
import tempfile
from contextlib import suppress
from typing import Any


class HungUp(Exception):
    """One end has closed the channel, or its process has ended."""


class Channel:
    """One end. It owns the two file descriptors that it is given."""

    def __init__(self, connection: int, buffer: int) -> None:
        self._socket = socket.socket(fileno=connection)
        self._buffer = os.fdopen(buffer, "r+b", buffering=0)
        self.descriptors = connection, buffer

    def send(self, message: object) -> None:
        try:
            self._buffer.seek(0)
            pickle.dump(message, self._buffer, protocol=5)  # This protocol writes an array straight from its memory.
            self._socket.sendall(b"!")
        except (OSError, ValueError) as error:  # A closed file raises ValueError.
            raise HungUp from error

    def receive(self) -> Any:
        try:
            if not self._socket.recv(1):
                raise HungUp
            self._buffer.seek(0)
            return pickle.load(self._buffer)
        except (OSError, ValueError) as error:
            raise HungUp from error

    def hang_up(self) -> None:
        """Wake whoever is waiting in `receive`, at either end."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self.close()

    def close(self) -> None:
        """Let go of this process's copy of the descriptors."""
        self._socket.close()
        self._buffer.close()


def both_ends() -> tuple[Channel, Channel]:
    if hasattr(os, "memfd_create"):
        buffer = os.memfd_create("playground-vllm")
    else:  # macOS
        with tempfile.TemporaryFile() as file:
            buffer = os.dup(file.fileno())
    one, other = socket.socketpair()
    return Channel(one.detach(), buffer), Channel(other.detach(), os.dup(buffer))
