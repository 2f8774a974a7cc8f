"""Embeddings: float32 BLOBs and JSON arrays."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..decomposition import Array, Moments
from ..messages import Message, _

FILE_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff\xe0", b"\xff\xd8\xff\xe1", b"GIF8", b"RIFF", b"%PDF")
# Other bytes, read as float32, scatter over 76 orders of magnitude. Embeddings do not.
PLAUSIBLE_MAGNITUDES = (1e-12, 1e7)
MIN_DISTINCT_VALUES = 24


@dataclass(frozen=True)
class VectorSummary:
    """Of the rows that have a vector: enough to fit them without another pass."""

    length_counts: Counter[int]  # also of the vectors that have another length
    minimum: Array
    maximum: Array
    moments: Moments | None
    zero_count: int

    def __add__(self, other: VectorSummary) -> VectorSummary:
        return VectorSummary(
            self.length_counts + other.length_counts,
            np.minimum(self.minimum, other.minimum),
            np.maximum(self.maximum, other.maximum),
            Moments.merge_all(filter(None, [self.moments, other.moments])),
            self.zero_count + other.zero_count,
        )


@dataclass(frozen=True)
class VectorParser:
    """A CellParser for vectors of `width` dimensions."""

    width: int

    @property
    def width_advice(self) -> Message:
        return _("Store shorter vectors, or raise the limit.")

    def parse_cells(
        self, cells: Sequence[Any], with_cross_products: bool
    ) -> tuple[Array, VectorSummary]:
        matrix, length_counts = self._decode_cells(cells)
        vectors, bounds = matrix, _compute_bounds(matrix)
        if not np.isfinite(np.array(bounds)).all():
            is_finite = np.isfinite(matrix).all(axis=1)
            matrix[~is_finite] = np.nan
            vectors = matrix[is_finite]
            bounds = _compute_bounds(vectors)
        moments = Moments.of(vectors, diagonal=not with_cross_products) if len(vectors) else None
        zero_count = int((~vectors[vectors[:, 0] == 0].any(axis=1)).sum())
        return matrix, VectorSummary(length_counts, *bounds, moments, zero_count)

    def _decode_cells(self, cells: Sequence[Any]) -> tuple[Array, Counter[int]]:
        if set(map(type, cells)) == {bytes} and set(map(len, cells)) == {4 * self.width}:
            matrix = np.frombuffer(bytearray().join(cells), "<f4").reshape(-1, self.width)
            return matrix, Counter({self.width: len(cells)})
        matrix, length_counts = np.full((len(cells), self.width), np.nan), Counter[int]()
        for row, vector in enumerate(map(decode_vector, cells)):
            if vector is not None:
                length_counts[len(vector)] += 1
                if len(vector) == self.width:
                    matrix[row] = vector
        return matrix, length_counts

    def revise_for_summary(self, summary: VectorSummary) -> VectorParser:
        counts = summary.length_counts
        return VectorParser(_get_most_common_length(counts)) if counts else self


def _compute_bounds(vectors: Array) -> tuple[Array, Array]:
    return vectors.min(axis=0, initial=np.inf), vectors.max(axis=0, initial=-np.inf)


def decode_vector(cell: Any) -> Array | None:
    if isinstance(cell, bytes):
        return np.frombuffer(cell, "<f4") if cell and len(cell) % 4 == 0 else None
    try:
        items = json.loads(cell) if isinstance(cell, str) else cell
        if isinstance(items, list) and items and set(map(type, items)) <= {int, float}:
            return np.array(items, dtype=float)
    except ValueError, OverflowError, RecursionError:
        pass
    return None


def infer_vector_length(cells: Sequence[Any]) -> int | None:
    """The most common length, if most of these cells look like vectors."""
    lengths = Counter(
        len(vector) for vector in map(_decode_if_plausible, cells) if vector is not None
    )
    # Lists of every length, such as a row's tag ids, are not vectors.
    is_consistent = lengths.total() > len(cells) / 2 and max(lengths.values()) > len(cells) / 3
    return _get_most_common_length(lengths) if is_consistent else None


def _get_most_common_length(lengths: Counter[int]) -> int:
    return max(lengths, key=lambda length: (lengths[length], length))


def _decode_if_plausible(cell: Any) -> Array | None:
    vector = decode_vector(cell)
    if vector is None or len(vector) < 2:
        return None
    if isinstance(cell, bytes):
        magnitudes = np.abs(vector[vector != 0])
        is_implausible = ~(
            (magnitudes > PLAUSIBLE_MAGNITUDES[0]) & (magnitudes < PLAUSIBLE_MAGNITUDES[1])
        )
        if (
            cell.startswith(FILE_SIGNATURES)
            or is_implausible.sum() > len(magnitudes) / 20
            or _is_16_bit(cell)
        ):
            return None
    return vector


def _is_16_bit(cell: bytes) -> bool:
    """The low half of a float32 is noise. In pairs of 16-bit floats it has an exponent too."""
    low, high = np.frombuffer(cell, "<u2").reshape(-1, 2).T
    low = np.unique(low)
    is_varied = min(len(low), len(np.unique(high))) >= MIN_DISTINCT_VALUES
    return is_varied and bool(np.std((low >> 10) & 31) < 4)  # noise gives 9
