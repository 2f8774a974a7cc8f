"""Every scored row's rank on one axis, within its period, in bounded memory.

Rows are sorted in runs of bounded size. A rank adds up the higher scores of every run.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ...decomposition import Array
from ...scan.spill import SpillFile
from ..batches import Batch
from ..data import FittedData, cache_statistic
from ..panel import NO_PERIOD

RUN_ROWS = 2**19
# `rank` is shared by ties, and `position` counts from 0 and breaks them by rowid.
RECORD = np.dtype([("rowid", "i8"), ("period", "i8"), ("rank", "i8"), ("position", "i8")])

# Each block's first rowid, keys and rowids. Complex keys sort by period, then by score.
type RunParts = list[tuple[int, Array, Array]]


@dataclass(frozen=True)
class RankIndex:
    row_counts: Array  # by period; outside a panel there is one period
    spill: SpillFile
    blocks: dict[int, tuple[int, int]]  # offset and record count, by a block's first rowid

    def read_block(self, first_rowid: int) -> Array:
        offset, count = self.blocks[first_rowid]
        return self.spill.read_into(np.empty(4 * count, np.int64), offset).view(RECORD)

    def read_records(self, batch: Batch) -> Array:
        records = self.read_block(batch.block.first_rowid)
        return records[np.searchsorted(records["rowid"], batch.rowids)]

    def read_ranks(self, batch: Batch) -> Array:
        """1 is the highest score. NaN for a row with no period."""
        records = self.read_records(batch)
        return np.where(records["period"] == NO_PERIOD, np.nan, records["rank"])

    def read_percentiles(self, batch: Batch) -> Array:
        """The percentage of the period's rows that score no higher, as SQL's cume_dist."""
        row_counts = np.append(self.row_counts, 1)[self.read_records(batch)["period"]]
        return 100 * (row_counts - self.read_ranks(batch) + 1) / row_counts


@dataclass(frozen=True)
class _Run:
    blocks: list[tuple[int, int]]  # each one's first rowid and row count
    offset: int  # of the sorted keys, followed by their rowids and their indices in the run

    @property
    def row_count(self) -> int:
        return sum(count for _first, count in self.blocks)


def read_period_codes(data: FittedData, batch: Batch) -> Array:
    if data.panel is None:
        return np.zeros(len(batch), dtype=int)
    return batch.select_own_rows(data.panel.read_periods(batch.block))


def split_scores(data: FittedData, batch: Batch, axis: int) -> Array:
    """Rows × variables: each variable's term in the row's score."""
    return data.standardise(batch) * data.model.eigenvectors[:, axis]


@cache_statistic
def compute_rank_index(data: FittedData, axis: int) -> RankIndex:
    period_count = len(data.panel.periods) if data.panel else 1
    return build_rank_index(_iter_run_parts(data, axis), period_count)


def build_rank_index(run_parts: Iterable[RunParts], period_count: int) -> RankIndex:
    keys_file, spill, blocks = SpillFile(), SpillFile(), {}
    runs = [_write_run(keys_file, parts) for parts in run_parts]
    row_counts = np.zeros(period_count, dtype=int)
    for run_index, run in enumerate(runs):
        records = _rank_run(keys_file, runs, run_index)
        periods = records["period"]
        row_counts += np.bincount(periods[periods != NO_PERIOD], minlength=len(row_counts))
        for first_rowid, count in run.blocks:
            blocks[first_rowid] = spill.append(records[:count].view(np.int64)), count
            records = records[count:]
    return RankIndex(row_counts, spill, blocks)


def _iter_run_parts(data: FittedData, axis: int) -> Iterator[RunParts]:
    parts, row_count = [], 0
    for batch in data.batches.iter_batches():
        # BLAS may round two equal rows differently, which would break their tie.
        scores = split_scores(data, batch, axis).sum(axis=1)
        parts.append(
            (batch.block.first_rowid, read_period_codes(data, batch) - 1j * scores, batch.rowids)
        )
        if (row_count := row_count + len(batch)) >= RUN_ROWS:
            yield parts
            parts, row_count = [], 0
    if parts:
        yield parts


def _write_run(keys_file: SpillFile, parts: RunParts) -> _Run:
    first_rowids, key_parts, rowid_parts = zip(*parts, strict=True)
    keys, rowids = np.concatenate(key_parts), np.concatenate(rowid_parts)
    order = np.argsort(keys, kind="stable")
    offset = keys_file.append(keys[order], rowids, order)
    return _Run(list(zip(first_rowids, map(len, key_parts), strict=True)), offset)


def _rank_run(keys_file: SpillFile, runs: list[_Run], run_index: int) -> Array:
    """The records of one run, in rowid order."""

    def read_keys(run: _Run) -> Array:
        return keys_file.read_into(np.empty(run.row_count, complex), run.offset)

    run = runs[run_index]
    keys = read_keys(run)
    rowids, order = keys_file.read_into(np.empty((2, len(keys)), int), run.offset + keys.nbytes)
    period_starts = keys.copy()
    period_starts.imag = -np.inf
    higher, earlier_ties = np.zeros((2, len(keys)), dtype=int)
    for other_index, other_keys in enumerate(map(read_keys, runs)):
        first_ties = np.searchsorted(other_keys, keys)
        higher += first_ties - np.searchsorted(other_keys, period_starts)
        if other_index < run_index:
            earlier_ties += np.searchsorted(other_keys, keys, "right") - first_ties
        elif other_index == run_index:
            earlier_ties += np.arange(len(keys)) - first_ties
    records = np.empty(len(keys), RECORD)
    records["rowid"] = rowids
    records["period"][order] = keys.real
    records["rank"][order] = higher + 1
    records["position"][order] = higher + earlier_ties
    return records
