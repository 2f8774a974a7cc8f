"""Each level's centre and ellipse on a plane."""

import numpy as np

from ...decomposition import Array, Moments
from ...decomposition.supplementary import Ellipse
from ..batches import Batch


class LevelMoments:
    """A level's sums are relative to one of its own rows, to preserve precision."""

    def __init__(self, level_count: int) -> None:
        self._counts = np.zeros(level_count, dtype=int)
        self._origins, self._sums = np.zeros((2, level_count)), np.zeros((level_count, 3, 3))

    def add_batch(self, batch: Batch, coordinates: Array, codes: Array) -> None:
        weights = batch.weights
        if weights is not None:
            has_weight = weights > 0
            coordinates, codes = coordinates[has_weight], codes[has_weight]
            weights = weights[has_weight]
        counts = np.bincount(codes, minlength=len(self._counts))
        # Sorted by level, each level's rows are one slice.
        order = np.argsort(codes.astype(np.uint8), kind="stable")
        all_terms = np.ones((3, len(codes)))
        all_terms[1], all_terms[2] = coordinates[:, 0][order], coordinates[:, 1][order]
        for code, end in zip(np.flatnonzero(counts), np.cumsum(counts[counts > 0]), strict=True):
            rows = slice(end - counts[code], end)
            terms = all_terms[:, rows]
            if not self._counts[code]:
                self._origins[:, code] = terms[1:, 0]
            terms[1:] -= self._origins[:, code, None]
            weighted = terms if weights is None else terms * weights[order[rows]]
            self._sums[code] += weighted @ terms.T
        self._counts += counts

    def build_moments(self) -> dict[int, Moments]:
        moments = {}
        for code in np.flatnonzero(self._counts).tolist():
            sums, count = self._sums[code], int(self._counts[code])
            offset = sums[0, 1:] / sums[0, 0]
            products = sums[1:, 1:] - np.outer(offset, sums[0, 1:])
            moments[code] = Moments(count, sums[0, 0], self._origins[:, code], offset, products)
        return moments

    def build_ellipses(self) -> dict[int, Ellipse]:
        return {
            code: Ellipse.from_moments(m) for code, m in self.build_moments().items() if m.count > 2
        }
