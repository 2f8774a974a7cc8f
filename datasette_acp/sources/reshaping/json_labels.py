"""Decoding JSON arrays of repetitive labels, with a Python object only for each distinct one."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from ...decomposition import Array

MAX_TOKEN_BYTES = 256
HASH_BITS = 17
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Labels:
    """Row i has the label `distinct[positions[i]]`, in each column. Order is first appearance."""

    distinct: Sequence[Sequence[Any]]  # by column; a label may still be listed twice
    positions: Array | slice


def decode_labels(arrays: Sequence[bytes], row_count: int) -> Labels:
    """Raises ValueError for a REAL, or for text that is not UTF-8."""
    tokens = [matrix for array in arrays if (matrix := _split_tokens(array, row_count)) is not None]
    if len(tokens) < len(arrays):
        return Labels(list(map(_parse_array, arrays)), slice(None))
    first_rows = _find_first_equal_rows([word for matrix in tokens for word in matrix.T])
    is_first = first_rows == np.arange(row_count)
    texts = (matrix[is_first].view(f"S{8 * matrix.shape[1]}").ravel().tolist() for matrix in tokens)
    distinct = [_parse_array(b"[" + b",".join(column) + b"]") for column in texts]
    return Labels(distinct, (np.cumsum(is_first) - 1)[first_rows])


def _split_tokens(array: bytes, row_count: int) -> Array | None:
    """Each element's bytes as a zero-padded row of uint64, or None if a JSON parser is required."""
    characters = np.frombuffer(array + bytes(MAX_TOKEN_BYTES), np.uint8)
    commas = np.flatnonzero(characters == ord(","))
    if len(commas) >= row_count and b"\\" not in array:
        quotes = np.flatnonzero(characters == ord('"'))
        commas = commas[np.searchsorted(quotes, commas) % 2 == 0]  # those outside strings
    if len(commas) != row_count - 1:
        return None
    starts = np.concatenate([[0], commas]) + 1
    lengths = np.append(commas, len(array) - 1) - starts
    width = -(-int(lengths.max()) // 8) * 8
    if width > MAX_TOKEN_BYTES:
        return None
    windows = np.ndarray(len(array), f"V{width}", characters, strides=(1,))
    masks = (np.tri(width + 1, width, -1, np.uint8) * np.uint8(255)).view(f"V{width}").ravel()
    words = windows[starts].view(np.uint64) & masks[lengths].view(np.uint64)
    return words.reshape(row_count, -1)


def _find_first_equal_rows(columns: Sequence[Array]) -> Array:
    """For each row, the first row with the same hash if they are equal, or else itself."""
    rows = np.arange(len(columns[0]))
    hashes = np.zeros(len(rows), np.uint64)
    for column in columns:
        hashes ^= column
        hashes ^= hashes >> np.uint64(32)
        hashes *= _MULTIPLIER
    slots = (hashes >> np.uint64(64 - HASH_BITS)).view(np.int64)
    table = np.full(2**HASH_BITS, len(rows))
    np.minimum.at(table, slots, rows)
    first_rows = table[slots]
    is_equal = np.logical_and.reduce([column[first_rows] == column for column in columns])
    return np.where(is_equal, first_rows, rows)


def _parse_array(array: bytes) -> list[Any]:
    return json.loads(array.decode(), parse_float=_reject_float)


def _reject_float(text: str) -> NoReturn:
    """Depending on its version, SQLite writes a REAL in JSON with only 15 digits."""
    raise ValueError(text)
