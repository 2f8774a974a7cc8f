"""Detecting a panel: a table with one row for each entity and period."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice, product
from weakref import WeakKeyDictionary

from ..parsing.names import split_words
from ..scan.strategies import build_truncated_sql
from ..sources.dataset import Dataset
from .sample import ColumnSample

TIME_WORDS = {"year", "yr", "fy", "season", "quarter", "month", "week", "day", "date", "time"}
TIME_WORDS |= {"period", "wave", "timestamp", "datetime", "annee", "saison", "millesime"}
TIME_WORDS |= {"trimestre", "mois", "semaine", "jour", "periode", "vague"}
DATE_TEXT = re.compile(r"(?:19|20)\d\d[-/ ]?[QMW]?\d\d?\b.*|\d\d?[-/.]\d\d?[-/.]\d{4}")
MAX_TIME_CANDIDATES = 3
MAX_ENTITY_CANDIDATES = 6
# Each probe may read one whole column.
MAX_PROBES = 3
END_ROWS = 500
MAX_PROBED_ROWS = 20_000
MIN_PERIODS_PER_ENTITY = 1.5
MIN_ENTITIES_PER_PERIOD = 3
MIN_DENSITY = 0.75  # of a panel with fewer entities than that

type ColumnPair = tuple[str, str]  # entity and time

# A Dataset is one state of the database, so its entries never go stale.
_results: WeakKeyDictionary[Dataset, dict[tuple[ColumnPair, ...], ColumnPair | None]] = (
    WeakKeyDictionary()
)


def list_time_columns(samples: Mapping[str, ColumnSample]) -> list[str]:
    """The columns whose name or cells indicate a time."""
    return [
        name
        for name, sample in samples.items()
        if sample.distinct_count
        and not sample.has_blob
        and (TIME_WORDS.intersection(split_words(name)) or _contains_dates(sample))
    ]


def _contains_dates(sample: ColumnSample) -> bool:
    return sample.is_mostly_text and all(
        DATE_TEXT.fullmatch(str(cell)) for cell in sample.distinct_cells
    )


def find_panel_columns(
    dataset: Dataset, entities: Sequence[str], times: Sequence[str]
) -> ColumnPair | None:
    """The first entity column that repeats over a time column, and never within one period."""
    pairs = tuple(product(entities[:MAX_ENTITY_CANDIDATES], times[:MAX_TIME_CANDIDATES]))
    results = _results.setdefault(dataset, {})
    if pairs not in results:
        plausible = (pair for pair in pairs if _is_plausible(dataset, *pair))
        confirmed = (pair for pair in islice(plausible, MAX_PROBES) if _is_panel(dataset, *pair))
        results[pairs] = next(confirmed, None)
    return results[pairs]


def _is_plausible(dataset: Dataset, entity: str, time: str) -> bool:
    """Evaluated on the first rows, where entities or periods repeat, but no pair does."""
    counts = _count_distinct(dataset, entity, time, "1", 2 * END_ROWS)
    row_count, pair_count, entity_count, period_count = counts
    return row_count == pair_count > min(entity_count, period_count)


def _is_panel(dataset: Dataset, entity: str, time: str) -> bool:
    """Evaluated on the entities of the first and last rows, wherever their other rows are."""
    rows = dataset.rows
    cell = rows.columns[entity]
    boundary_sql = " union ".join(
        f"select * from (select {cell} {rows.build_from_clause()} "
        f"order by {rows.rowid} {direction} limit {END_ROWS})"
        for direction in ("asc", "desc")
    )
    counts = _count_distinct(dataset, entity, time, f"{cell} in ({boundary_sql})", MAX_PROBED_ROWS)
    row_count, pair_count, entity_count, period_count = counts
    shares_periods = row_count >= period_count * min(
        MIN_ENTITIES_PER_PERIOD, MIN_DENSITY * entity_count
    )
    return (
        row_count == pair_count >= MIN_PERIODS_PER_ENTITY * entity_count
        and entity_count > 1
        and shares_periods
    )


def _count_distinct(
    dataset: Dataset, entity: str, time: str, condition: str, limit: int
) -> tuple[int, int, int, int]:
    """Rows, distinct pairs, entities and periods, among the first rows that have both."""
    rows = dataset.rows
    cells = [build_truncated_sql(rows.columns[name]) for name in (entity, time)]
    pairs = dataset.fetch_rows(
        f"select {', '.join(cells)} {rows.build_from_clause(condition)} limit {limit}"
    )
    pairs = [pair for pair in pairs if None not in pair and "" not in pair]
    entities, periods = ({pair[index] for pair in pairs} for index in (0, 1))
    return len(pairs), len(set(pairs)), len(entities), len(periods)
