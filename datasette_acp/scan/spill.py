"""Arrays kept in memory while they are small, and in an unlinked file once they are not."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import IO, Any, Self

import numpy as np

from ..cleanup import close_on_collection
from ..decomposition import Array
from ..sqlite.errors import translate_error

IN_MEMORY_BYTES = 2**20
CHUNK_BYTES = 2**18


class SpillFile:
    def __init__(self, file: IO[bytes] | None = None, size: int = 0) -> None:
        self._file: Any = file or tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        self._lock = threading.Lock()
        self.size = size
        self._finalizer = close_on_collection(self, partial(_close_file, self._file))

    @classmethod
    def from_descriptor(cls, descriptor: int, size: int) -> Self:
        """The file that another process filled."""
        return cls(os.fdopen(descriptor, "r+b"), size)

    def close(self) -> None:
        """Optional: collection closes it too."""
        self.size = 0
        self._finalizer()

    def fileno(self) -> int:
        """For workers, which write at the offsets that `reserve` gave them."""
        return self._file.fileno()

    def reserve(self, size: int) -> int:
        with self._lock:
            self.size += size
            return self.size - size

    def append(self, *arrays: Array) -> int:
        offset = self.reserve(sum(array.nbytes for array in arrays))
        try:
            with self._lock:
                self._file.seek(offset)
                for array in arrays:
                    self._file.write(np.ascontiguousarray(array).data)
                self._file.flush()
        except OSError as error:
            raise translate_error(error) from error
        return offset

    def read_into(self, array: Array, offset: int) -> Array:
        with self._lock:
            self._file.seek(offset)
            self._file.readinto(array.data)
        return array

    def write(self, data: bytes) -> None:
        self.append(np.frombuffer(data, np.uint8))

    def iter_chunks(self) -> Iterator[bytes]:
        for offset in range(0, self.size, CHUNK_BYTES):
            chunk = np.empty(min(CHUNK_BYTES, self.size - offset), np.uint8)
            yield self.read_into(chunk, offset).tobytes()


def _close_file(file: IO[bytes]) -> None:
    # A full disk fails the last flush of bytes that nobody wants.
    with suppress(OSError):
        file.close()
