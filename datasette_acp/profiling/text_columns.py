"""The values of text columns, which the scan does not read. Rules use them to recognise rows."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any
from weakref import WeakKeyDictionary

from ..progress import get_progress
from ..sources.dataset import Dataset
from .sample import ColumnSample

MAX_LABEL_LENGTH = 100
BLOCK_ROWS = 32_768
SEPARATOR = "\x1f"
# A longer table is probed at both ends and at random before a whole column is read.
MAX_UNPROBED_ROWS = 5000
END_PROBE_ROWS = 100
RANDOM_PROBE_ROWS = 1500

# A Dataset is one state of the database, so its entries never go stale.
_value_counts: WeakKeyDictionary[Dataset, dict[tuple[str, int], Counter[str] | None]] = (
    WeakKeyDictionary()
)


def contains_labels(sample: ColumnSample) -> bool:
    """Whether the column's text is short enough to name rows."""
    lengths = [len(cell) for cell in sample.cells if isinstance(cell, str)]
    return not sample.has_blob and (not lengths or median(lengths) <= MAX_LABEL_LENGTH)


def iter_text_blocks(dataset: Dataset, column: str) -> Iterator[list[str]]:
    """The column's short cells as text, block by block. NULL is skipped."""
    rows = dataset.rows
    cell = rows.columns[column]
    for first, last in dataset.split_rowid_ranges(BLOCK_ROWS):
        get_progress().check()
        selection = rows.build_from_clause(
            f"{rows.rowid} between {first} and {last} and length({cell}) <= {MAX_LABEL_LENGTH}"
        )
        ((joined,),) = dataset.fetch_rows(f"select group_concat({cell}, '{SEPARATOR}') {selection}")
        if joined is not None:
            yield joined.split(SEPARATOR)


def count_text_values(dataset: Dataset, column: str, max_distinct: int) -> Counter[str] | None:
    """The row count of each value, or None past `max_distinct` values."""
    cache, key = _value_counts.setdefault(dataset, {}), (column, max_distinct)
    if key not in cache:
        counts = Counter[str]()
        for cells in iter_text_blocks(dataset, column):
            counts.update(cells)
            if len(counts) > max_distinct:
                break
        cache[key] = counts if len(counts) <= max_distinct else None
    return cache[key]


def probe_text_values(dataset: Dataset, columns: Sequence[str]) -> dict[str, set[str]]:
    """The distinct texts among `probe_cells`."""
    return {
        name: {cell for cell in set(cells) if isinstance(cell, str)}
        for name, cells in probe_cells(dataset, columns).items()
    }


def probe_cells(dataset: Dataset, columns: Sequence[str]) -> dict[str, Sequence[Any]]:
    """Every row of a small table, or a fixed sample of rows. A long cell is None."""
    rows, (first, last) = dataset.rows, dataset.rowid_range
    if not columns:
        return {}
    cells = [rows.columns[name] for name in columns]
    selected = ", ".join(
        f"iif(length({cell}) <= {MAX_LABEL_LENGTH}, {cell}, null)" for cell in cells
    )
    query = f"select {selected} {rows.build_from_clause()}"
    records: list[Any]
    if dataset.max_row_count <= MAX_UNPROBED_ROWS:
        records = dataset.fetch_rows(query)
    else:
        generator = random.Random(0)
        rowids = [generator.randint(first, last) for _index in range(RANDOM_PROBE_ROWS)]
        records = [
            *dataset.fetch_rows(f"{query} limit {END_PROBE_ROWS}"),
            *dataset.fetch_rows(f"{query} order by {rows.rowid} desc limit {END_PROBE_ROWS}"),
            *dataset.fetch_rows(f"{query} and {rows.build_rowid_test(rowids)}"),
        ]
    return dict(zip(columns, zip(*records, strict=True), strict=False))
