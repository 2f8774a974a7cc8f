"""Each row's period and entity. They are read from the source on first use."""

import zlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..decomposition import Array
from ..errors import AcpError
from ..messages import _
from ..parsing.periods import build_period_sql, sort_periods
from ..scan.column_store import Block, ColumnStore
from ..scan.spill import SpillFile
from ..sources.dataset import Dataset

MAX_PERIODS = 20_000
NO_PERIOD = -1


class PanelIndex:
    """Its arrays cover a whole block: `batch.select_own_rows` narrows them to a batch."""

    def __init__(
        self, dataset: Dataset, column_store: ColumnStore, time: str, entity: str | None
    ) -> None:
        self._dataset, self._column_store = dataset, column_store
        self.time, self.entity = time, entity
        self._spill = SpillFile()
        self._offsets: dict[int, int] = {}  # by a block's first rowid

    @cached_property
    def _spilled_codes(self) -> dict[str | None, int]:
        """Spills each row's period, coded in order of appearance, and returns those codes."""
        codes: dict[str | None, int] = {}
        period_sql = build_period_sql(self._dataset.rows.columns[self.time])
        for block in self._column_store.iter_blocks():
            periods = self._fetch_values(block, f"cast({period_sql} as text)")
            block_codes = [codes.setdefault(period, len(codes)) for period in periods]
            if len(codes) > MAX_PERIODS:
                message = _(
                    "Column {column:q} has more than {most} periods. Filter the rows, or choose "
                    "another time column.",
                    column=self.time,
                    most=MAX_PERIODS,
                )
                raise AcpError("too_many_levels", message)
            self._offsets[block.first_rowid] = self._spill.append(np.array(block_codes, np.int32))
        return codes

    @cached_property
    def periods(self) -> list[str]:
        """Earliest first."""
        return sort_periods([period for period in self._spilled_codes if period is not None])

    @cached_property
    def _sorted_codes(self) -> Array:
        indices: dict[str | None, int] = {period: i for i, period in enumerate(self.periods)}
        return np.array([indices.get(period, NO_PERIOD) for period in self._spilled_codes])

    def read_periods(self, block: Block) -> Array:
        """Each row's index in `periods`, or NO_PERIOD."""
        sorted_codes, codes = self._sorted_codes, np.empty(block.row_count, np.int32)
        return sorted_codes[self._spill.read_into(codes, self._offsets[block.first_rowid])]

    def read_entity_hashes(self, block: Block) -> Array:
        """A stable 32-bit hash of each row's entity. A row without one is its own entity."""
        rows = self._dataset.rows
        entity = "null" if self.entity is None else f"nullif({rows.columns[self.entity]}, '')"
        texts = self._fetch_values(
            block, f"cast(ifnull({entity}, char(1) || {rows.rowid}) as blob)"
        )
        return np.fromiter(map(zlib.crc32, texts), np.int64, block.row_count)

    @cached_property
    def _entity_hashes(self) -> Array:
        hashes = np.empty(0, np.int64)
        for block in self._column_store.iter_blocks():
            hashes = np.union1d(hashes, self.read_entity_hashes(block))
        return hashes

    @property
    def entity_count(self) -> int:
        return len(self._entity_hashes)

    def read_entities(self, block: Block) -> Array:
        """Each row's entity, as a code below `entity_count`."""
        return np.searchsorted(self._entity_hashes, self.read_entity_hashes(block))

    def find_periods(self, periods: Sequence[str]) -> list[int]:
        """Their indices in `self.periods`."""
        for period in periods:
            if period.strip() not in self.periods:
                message = _(
                    "No matching row has {period:q} in {column:q}. Its latest periods are "
                    "{periods:q}.",
                    period=period[:80],
                    column=self.time,
                    periods=self.periods[-3:],
                )
                raise AcpError("bad_option", message)
        return [self.periods.index(period.strip()) for period in periods]

    def _fetch_values(self, block: Block, expression: str) -> list[Any]:
        rows = self._dataset.rows
        selection = rows.build_from_clause(
            f"{rows.rowid} between {block.first_rowid} and {block.last_rowid}"
        )
        values = dict(self._dataset.fetch_rows(f"select {rows.rowid}, {expression} {selection}"))
        self._dataset.require_unchanged()
        return list(map(values.__getitem__, block.rowids.tolist()))
