"""One pass over a dataset, in worker processes when it is large."""

import math
from collections import deque
from collections.abc import Generator
from concurrent.futures import Future, wait
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial

from ..errors import AcpError
from ..messages import _
from ..processes import ProcessUnavailable
from ..progress import get_progress
from ..settings import Settings
from ..sources.dataset import Dataset
from ..sources.rows import MARK
from ..sqlite.authorizer import get_authorizer
from ..sqlite.connection import fetch_all
from ..sqlite.errors import translate_errors
from ..sqlite.timeouts import enforce_timeout
from .block_query import Driver
from .block_reader import read_block
from .column_store import ColumnStore
from .cost import reserve_scan
from .plan import BlockSummary, RowidRange, ScanHints, ScanPlan
from .pool import WorkerPool
from .row_filter import make_row_filter
from .store_filter import can_filter_store, filter_blocks
from .strategies import TypeCheckLevel

BLOCK_CELLS = 2**20
MAX_BLOCK_BYTES = 2**23
BLOCK_ROWS = (512, 32768)
# Below this many blocks, handing them to workers costs more than it saves.
WORKER_BLOCKS = 3
POLL_SECONDS = 0.05
_HAS_TEXT_FUNCTIONS = (
    "select sqlite_compileoption_used('ENABLE_MATH_FUNCTIONS') and sqlite_version() >= '3.44'"
)

# Each block, in order, with its offset in the spill file.
type Blocks = Generator[tuple[int, BlockSummary]]


def scan_dataset(
    dataset: Dataset,
    plan: ScanPlan,
    hints: ScanHints,
    settings: Settings,
    workers: WorkerPool | None,
    unfiltered: ColumnStore | None = None,
) -> ColumnStore:
    """`unfiltered` holds the whole table at the same state. It may spare reading the rows."""
    if error := find_limit_error(dataset, plan, settings):
        raise error
    size = _balance_block_rows(_choose_block_rows(plan), dataset.max_row_count)
    spans = dataset.split_rowid_ranges(size)
    reserve_scan(dataset, plan, size, len(spans))
    if (
        unfiltered
        and can_filter_store(dataset, plan, unfiltered)
        and (get_flags := make_row_filter(dataset, unfiltered))
    ):
        job = _Scan(
            dataset, plan, hints, [(b.first_rowid, b.last_rowid) for b in unfiltered.iter_blocks()]
        )
        return job.merge_blocks(filter_blocks(unfiltered, get_flags, job.column_store))
    if not dataset.rows.utf8:
        hints = replace(hints, type_check=TypeCheckLevel.CURSOR)
    # A worker's connection would not have a plugin's authorizer.
    is_shareable = dataset.in_place and not get_authorizer(dataset.connection)
    if workers and workers.size and is_shareable and len(spans) >= WORKER_BLOCKS:
        with suppress(ProcessUnavailable):
            job = _Scan(dataset, plan, hints, spans)
            return job.merge_blocks(job.read_in_workers(workers, size))
    # Datasette logs every exception in an SQL function, so here no type check may fail.
    job = _Scan(
        dataset,
        plan,
        replace(hints, type_check=max(hints.type_check, TypeCheckLevel.ANYTHING)),
        spans,
    )
    return job.merge_blocks(job.read_in_process())


def _choose_block_rows(plan: ScanPlan) -> int:
    """Few enough to stay in the processor's cache, but many times the cross-products' side."""
    max_rows = MAX_BLOCK_BYTES // plan.typical_row_bytes
    requested = min(max(BLOCK_CELLS // max(plan.width, 1), 8 * plan.width), max_rows)
    return min(max(requested, BLOCK_ROWS[0]), BLOCK_ROWS[1])


def _balance_block_rows(size: int, rows: int) -> int:
    """Blocks of equal size, as many as two or four workers can share and finish together."""
    if rows < WORKER_BLOCKS * size:
        return size
    return math.ceil(rows / (4 * math.ceil(rows / size / 4)))


class _Scan:
    def __init__(
        self, dataset: Dataset, plan: ScanPlan, hints: ScanHints, spans: list[RowidRange]
    ) -> None:
        self.dataset, self.plan, self.hints, self.spans = dataset, plan, hints, spans
        self.column_store = ColumnStore(plan, format_counts=dict(hints.format_counts))

    def read_in_process(self) -> Blocks:
        connection = self.dataset.connection
        driver = Driver(
            partial(fetch_all, connection),
            lambda name, call: connection.create_function(name, -1, call),
            has_text_functions=fetch_all(connection, _HAS_TEXT_FUNCTIONS)[0][0],
        )
        for span in self.spans:
            read = partial(read_block, driver, self.dataset.rows.restrict_mask(*span), self.plan)
            with enforce_timeout(connection):
                try:
                    summary, arrays = read(self.hints, span)
                except connection.OperationalError as error:
                    if not str(error).startswith("user-defined function"):
                        raise
                    summary, arrays = read(
                        replace(self.hints, type_check=TypeCheckLevel.CURSOR), span
                    )
            yield self.column_store.spill.append(*arrays), summary

    def read_in_workers(self, workers: WorkerPool, block_rows: int) -> Blocks:
        uri, spill = self.dataset.database.uri or "", self.column_store.spill
        # Space for a full block; what a filter leaves unused is a hole, and takes no disk.
        block_bytes = 8 * block_rows * (self.plan.stored_column_count + self.plan.parsed_width)
        pending: deque[tuple[int, Future[BlockSummary]]] = deque()

        def wait_for_oldest() -> tuple[int, BlockSummary]:
            offset, future = pending.popleft()
            while not wait([future], POLL_SECONDS).done:
                get_progress().check()
            return offset, future.result()

        try:
            for span in self.spans:
                offset, task = (
                    spill.reserve(block_bytes),
                    (self.dataset.rows.restrict_mask(*span), self.plan, self.hints, span),
                )
                with translate_errors(self.dataset.connection):
                    pending.append((offset, workers.submit(uri, spill, offset, *task)))
                if len(pending) > 2 * workers.size:
                    yield wait_for_oldest()
            while pending:
                yield wait_for_oldest()
        finally:
            for _offset, future in pending:
                future.cancel()

    def merge_blocks(self, blocks: Blocks) -> ColumnStore:
        with closing(blocks):
            for done, (offset, summary) in enumerate(blocks, 1):
                self.dataset.require_unchanged()
                self.column_store.add_block(offset, summary)
                self.hints = ScanHints(
                    {**self.hints.strategies, **summary.strategies},
                    dict(self.column_store.format_counts),
                    max(self.hints.type_check, summary.type_check),
                )
                get_progress().advance(self.column_store.row_count, done / len(self.spans))
        return self.column_store


def find_limit_error(dataset: Dataset, plan: ScanPlan, settings: Settings) -> AcpError | None:
    width = max(plan.parsed_width, len(plan.numbers) - (MARK in plan.numbers))
    # The cost of a fit follows the smaller side of the table, unless one cell holds the columns.
    if width > settings.max_columns and (
        plan.parsers or dataset.count_rows() > settings.max_columns
    ):
        return AcpError(
            "too_many_columns",
            _(
                "{columns} columns or dimensions is past the limit of {limit} (max_columns). "
                "{advice}",
                columns=width,
                limit=settings.max_columns,
                advice=next(iter(plan.parsers.values())).width_advice
                if width == plan.parsed_width
                else _("Name fewer columns with _column, or raise the limit."),
            ),
        )
    if dataset.max_row_count * width <= settings.max_cells:
        return None
    if (rows := dataset.count_rows()) * width > settings.max_cells:
        return AcpError(
            "too_many_cells",
            _(
                "{rows} rows of {columns} columns make {cells} cells, past the limit of {limit} "
                "(max_cells). Filter the rows, or name fewer columns with _column.",
                rows=rows,
                columns=width,
                cells=rows * width,
                limit=settings.max_cells,
            ),
        )
    return None
