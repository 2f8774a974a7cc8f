"""A filtered dataset's column store, copied from the whole table's store without another scan."""

from collections.abc import Generator

import numpy as np

from ..concurrency import map_on_threads
from ..decomposition import Array
from ..parsing.format_counts import NO_TEXT
from ..sources.dataset import Dataset
from ..sources.row_mask import MARKED
from ..sources.rows import MARK
from .block_reader import summarize_numbers
from .column_store import Block, ColumnStore
from .plan import BlockSummary, ScanPlan
from .row_filter import GetFlags, has_exact_levels

COPIED_COLUMNS = 4  # at a time, which stay in the processor's cache


def can_filter_store(dataset: Dataset, plan: ScanPlan, unfiltered: ColumnStore) -> bool:
    """Whether a scan would give the same store.

    Counts of text cells and non-data rows, and parsers' summaries, cannot be traced back to rows.
    """
    scanned = unfiltered.plan
    return (
        dataset.in_place
        and not (plan.parsers or unfiltered.non_data_counts)
        and all(has_exact_levels(dataset, unfiltered, name) for name in plan.levels)
        and all(
            name in scanned.number_indices
            and plan.get_format(name) == scanned.get_format(name)
            and unfiltered.format_counts.get(name, NO_TEXT) == NO_TEXT
            for name in plan.numbers
            if name != MARK
        )
    )


def filter_blocks(
    unfiltered: ColumnStore, get_flags: GetFlags, store: ColumnStore
) -> Generator[tuple[int, BlockSummary]]:
    """Write each block's selected rows to `store.spill`, and yield its offset and summary."""
    # get_flags may use the connection, so it runs on this thread.
    flagged = ((block, get_flags(block)) for block in unfiltered.iter_blocks())
    return map_on_threads(lambda item: _copy_rows(*item, store), flagged)


def _copy_rows(block: Block, flags: Array, store: ColumnStore) -> tuple[int, BlockSummary]:
    plan, indexes = store.plan, np.flatnonzero(flags)
    summary = BlockSummary(len(indexes))
    if not summary.row_count:
        return 0, summary
    matrix = np.empty((plan.stored_column_count, summary.row_count))
    matrix[0].view(np.int64)[:] = block.rowids[indexes]
    names = [name for name in plan.numbers if name != MARK]  # MARK is the last, if it is there
    for start in range(0, len(names), COPIED_COLUMNS):
        columns = block.read_numbers(names[start : start + COPIED_COLUMNS]).T
        columns.take(indexes, axis=1, out=matrix[1 + start :][: len(columns)], mode="clip")
    if MARK in plan.numbers:
        matrix[plan.number_indices[MARK]] = flags[indexes] == MARKED
    for name, values in zip(plan.levels, matrix[1 + len(plan.numbers) :], strict=True):
        codes, cells = block.read_level_codes(name)[indexes], block.get_level_cells(name)
        # A scan numbers the cells in order of appearance, and lists no others.
        first_rows = np.full(len(cells), summary.row_count)
        np.minimum.at(first_rows, codes, np.arange(summary.row_count))
        order, counts = np.argsort(first_rows), np.bincount(codes, minlength=len(cells))
        values[:] = np.argsort(order)[codes]
        summary.levels[name] = {cells[code]: int(counts[code]) for code in order if counts[code]}
    summarize_numbers(summary, plan, matrix)
    return store.spill.append(matrix), summary
