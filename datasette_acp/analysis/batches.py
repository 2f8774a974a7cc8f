"""An analysis's rows by block: encoded, weighted, and dropped or imputed if incomplete."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..decomposition import Array, Moments
from ..decomposition.imputation import Imputer
from ..features.feature_set import FeatureSet
from ..scan.column_store import Block, ColumnStore
from ..sources.rows import MARK
from .panel import PanelIndex

MAX_INDICATOR_CELLS = 2**19


def select_rows(matrix: Array, rows: Array) -> Array:
    """matrix[rows], keeping a column-major layout."""
    return matrix[rows] if matrix.flags.c_contiguous else matrix.T.take(rows, axis=1).T


@dataclass(frozen=True)
class Batch:
    block: Block
    values: Array
    # None is the usual case: every row of the block, equal weights, all fitted, none missing.
    rows: Array | None = None
    weights: Array | None = None
    fitted: Array | None = None
    missing: Array | None = None
    dropped: Counter[str] = field(default_factory=Counter)  # the block's other rows, by reason

    def __len__(self) -> int:
        return len(self.values)

    def select_own_rows(self, block_values: Array) -> Array:
        return block_values if self.rows is None else block_values[self.rows]

    @cached_property
    def rowids(self) -> Array:
        return self.select_own_rows(self.block.rowids)

    @property
    def supplementary(self) -> Array:
        return np.zeros(len(self), dtype=bool) if self.fitted is None else ~self.fitted

    @property
    def imputed(self) -> Array:
        if self.missing is None:
            return np.zeros(len(self), dtype=bool)
        return np.any(self.missing, axis=1)

    def read_codes(self, name: str) -> Array:
        return self.select_own_rows(self.block.read_codes(name))

    def filter_rows(self, mask: Array | None) -> Batch:
        return self if mask is None or mask.all() else self.select_rows(np.flatnonzero(mask))

    def select_rows(self, rows: Array) -> Batch:
        arrays: dict[str, Any] = {
            name: select_rows(array, rows)
            for name in ("values", "weights", "fitted", "missing")
            if (array := getattr(self, name)) is not None
        }
        return replace(self, rows=rows if self.rows is None else self.rows[rows], **arrays)


@dataclass(frozen=True)
class BatchIterator:
    column_store: ColumnStore
    features: FeatureSet
    weight: str | None
    sup_rowids: Array
    keeps_missing: bool
    drops_empty_rows: bool
    imputer: Imputer | None = field(default=None, repr=False)
    panel: PanelIndex | None = None
    fit_periods: tuple[int, ...] = ()  # if any, rows of other periods are supplementary

    @cached_property
    def has_missing(self) -> bool:
        return any(each.can_be_missing(self.column_store) for each in self.features.encoders)

    def get_scanned_moments(self) -> Moments | None:
        """The fitted rows' moments, if every complete row is fitted with the same weight."""
        if (
            len(self.sup_rowids)
            or self.fit_periods
            or MARK in self.column_store.plan.numbers
            or self.weight
        ):
            return None
        return self.features.get_scanned_moments(self.column_store)

    def iter_batches(self, blocks: Iterator[Block] | None = None) -> Iterator[Batch]:
        parts = self._split_blocks(blocks or self.column_store.iter_blocks())
        return filter(len, map(self._build_batch, parts))

    def map_batches[T](self, function: Callable[[Batch], T]) -> Iterator[T]:
        """`function` of every batch, even an empty one. It may run on other threads."""
        parts = self._split_blocks(self.column_store.iter_blocks())
        return self.column_store.map_blocks(lambda part: function(self._build_batch(part)), parts)

    def _split_blocks(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """A block was sized for its columns, and indicators can be a hundred times as many."""
        if not self.features.levels:
            return blocks
        row_count = MAX_INDICATOR_CELLS // len(self.features.names)
        return (part for block in blocks for part in block.split_rows(row_count))

    def iter_fitted_batches(self) -> Iterator[Batch]:
        return filter(len, (batch.filter_rows(batch.fitted) for batch in self.iter_batches()))

    def iter_fitted_blocks(self) -> Iterator[tuple[Array, Array | None]]:
        """The fitted rows' values and weights."""
        return ((batch.values, batch.weights) for batch in self.iter_fitted_batches())

    def _build_batch(self, block: Block) -> Batch:
        batch = Batch(block, self.features.transform(block), fitted=self._find_fitted_rows(block))
        is_kept = np.ones(len(batch), dtype=bool)

        def drop_rows(mask: Array, reason: str) -> None:
            batch.dropped[reason] += int(np.count_nonzero(mask & is_kept))
            is_kept[mask] = False

        if self.drops_empty_rows and self.has_missing:
            drop_rows(np.isnan(batch.values).all(axis=1), "no_values")
        if self.weight:
            weights = block.read_numbers([self.weight])[:, 0]
            # A row of weight 0 is projected on the axes without shaping them.
            is_unweighted = (weights == 0) | batch.supplementary
            batch = replace(batch, weights=weights, fitted=~is_unweighted)
            drop_rows(np.isnan(weights) & ~is_unweighted, "no_weight")
        if self.has_missing and self.keeps_missing:
            return self._impute_values(batch.filter_rows(is_kept))
        if self.has_missing:
            for encoder, values in self.features.split_features(batch.values):
                drop_rows(encoder.find_incomplete_rows(values), encoder.drop_reason)
        return batch.filter_rows(is_kept)

    def _impute_values(self, batch: Batch) -> Batch:
        missing = np.isnan(batch.values)
        if self.imputer and len(incomplete := np.flatnonzero(missing.any(axis=1))):
            batch.values[incomplete] = self.imputer.fill_missing(
                select_rows(batch.values, incomplete)
            )
        return replace(batch, missing=missing)

    def _find_fitted_rows(self, block: Block) -> Array | None:
        masks = []
        if len(self.sup_rowids):
            masks.append(np.isin(block.rowids, self.sup_rowids, invert=True))
        if MARK in self.column_store.plan.numbers:
            masks.append(block.read_numbers([MARK])[:, 0] == 0)
        if self.panel and self.fit_periods:
            masks.append(np.isin(self.panel.read_periods(block), self.fit_periods))
        return np.logical_and.reduce(masks) if masks else None
