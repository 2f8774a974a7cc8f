"""Messages between the server and a job process. Temporary files are sent as descriptors."""

import io
import pickle
import socket
import threading
from multiprocessing.connection import Connection
from typing import Any

from ..scan.spill import SpillFile


class Channel:
    """Any thread may send; only one may receive."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._send_lock = connection, threading.Lock()

    def send(self, *message: Any) -> None:
        buffer = io.BytesIO()
        pickler = _Pickler(buffer)
        pickler.dump(message)
        with self._send_lock:
            self._connection.send_bytes(buffer.getbuffer())
            for descriptor in pickler.descriptors:
                with _open_socket(self._connection) as sender:
                    socket.send_fds(sender, [b"\0"], [descriptor])

    def poll(self, timeout: float) -> bool:
        return self._connection.poll(timeout)

    def receive(self) -> tuple[Any, ...]:
        return _Unpickler(self._connection).load()


class _Pickler(pickle.Pickler):
    def __init__(self, buffer: io.BytesIO) -> None:
        super().__init__(buffer)
        self.descriptors: list[int] = []

    def persistent_id(self, value: Any) -> int | None:
        if not isinstance(value, SpillFile):
            return None
        self.descriptors.append(value.fileno())
        return value.size


class _Unpickler(pickle.Unpickler):
    def __init__(self, connection: Connection) -> None:
        super().__init__(io.BytesIO(connection.recv_bytes()))
        self._connection = connection

    def persistent_load(self, size: int) -> SpillFile:
        with _open_socket(self._connection) as receiver:
            _byte, descriptors, *_rest = socket.recv_fds(receiver, 1, 1)
        if not descriptors:
            raise EOFError
        return SpillFile.from_descriptor(descriptors[0], size)


def _open_socket(connection: Connection) -> socket.socket:
    """multiprocessing's send_handle reads an acknowledgement, which another thread may take."""
    return socket.fromfd(connection.fileno(), socket.AF_UNIX, socket.SOCK_STREAM)
