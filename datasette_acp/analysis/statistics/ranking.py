"""One page of the rows of one period, ordered by their score on one axis."""

from dataclasses import dataclass

import numpy as np

from ...decomposition import Array
from ...features.feature_set import FeatureSet
from ...messages import Message
from ..batches import Batch
from ..data import FittedData
from ..result import RowName, require_axis
from . import bootstrap
from .ranks import RankIndex, compute_rank_index, split_scores

PAGE_SIZE = 50
MAX_DRIVERS = 3
# A driver's term in the score is at least this share of the largest.
MIN_DRIVER_SHARE = 0.25


@dataclass(frozen=True)
class RankedRow:
    rowid: int
    name: RowName
    position: int  # from 0
    rank: int
    percentile: float
    score: float
    is_supplementary: bool
    # The variables that push the score furthest from 0, and whether each is above its mean.
    drivers: list[tuple[int, bool]]


@dataclass(frozen=True)
class Ranking:
    axis: int
    periods: list[str]  # those with scored rows
    period: str | None
    row_count: int
    page: int
    rows: list[RankedRow]
    # With `_extra=bootstrap`, each of `rows`' best and worst rank, or the reason for having none.
    intervals: Array | Message | None

    @property
    def page_count(self) -> int:
        return -(-self.row_count // PAGE_SIZE)


def compute_ranking(data: FittedData) -> Ranking:
    require_axis(data.options.axis, data.model.component_count)
    axis, panel = data.options.axis - 1, data.panel
    index = compute_rank_index(data, axis)
    scored_periods = np.flatnonzero(index.row_counts).tolist()
    period_code = _choose_period(data, scored_periods)
    row_count = 0 if period_code is None else int(index.row_counts[period_code])
    page = min(data.options.page, max(-(-row_count // PAGE_SIZE), 1))
    rows = []
    for block in data.column_store.iter_blocks() if row_count else ():
        if block.first_rowid not in index.blocks:
            continue
        records = index.read_block(block.first_rowid)
        is_on_page = (records["period"] == period_code) & (
            records["position"] // PAGE_SIZE == page - 1
        )
        if is_on_page.any():
            (batch,) = data.batches.iter_batches(iter([block]))
            rows += _describe_rows(data, batch.filter_rows(is_on_page), index, axis)
    rows.sort(key=lambda row: row.position)
    return Ranking(
        axis=axis,
        periods=[panel.periods[code] for code in scored_periods] if panel else [],
        period=panel.periods[period_code] if panel and period_code is not None else None,
        row_count=row_count,
        page=page,
        rows=rows,
        intervals=_find_intervals(data, axis, rows),
    )


def _find_intervals(data: FittedData, axis: int, rows: list[RankedRow]) -> Array | Message | None:
    if "bootstrap" not in data.options.extra:
        return None
    if (row_count := bootstrap.count_scored_rows(data)) > bootstrap.MAX_RANKED_ROWS:
        return bootstrap.describe_rank_limit(row_count)
    return bootstrap.find_rank_intervals(data, axis, np.array([row.rowid for row in rows], int))


def _choose_period(data: FittedData, scored_periods: list[int]) -> int | None:
    """`_period`, or else the latest that has scored rows."""
    if data.panel and data.options.period:
        return data.panel.find_periods([data.options.period])[0]
    return scored_periods[-1] if scored_periods else None


def _describe_rows(data: FittedData, batch: Batch, index: RankIndex, axis: int) -> list[RankedRow]:
    terms, is_above_mean = split_scores(data, batch, axis), data.standardise(batch) > 0
    records, percentiles = index.read_records(batch), index.read_percentiles(batch)
    return [
        RankedRow(
            rowid=int(batch.rowids[row]),
            name=name,
            position=int(records["position"][row]),
            rank=int(records["rank"][row]),
            percentile=float(percentiles[row]),
            score=float(terms[row].sum()),
            is_supplementary=bool(batch.supplementary[row]),
            drivers=[
                (feature, bool(is_above_mean[row, feature]))
                for feature in _find_drivers(data.analysis.features, batch.values[row], terms[row])
            ],
        )
        for row, name in enumerate(data.fetch_row_names(batch.rowids))
    ]


def _find_drivers(features: FeatureSet, values: Array, terms: Array) -> list[int]:
    """Indices of features. The levels of a category count together, as the row's own."""
    own_features = features.list_own_features(values)
    signed_terms = features.sum_by_column(terms) * np.sign(terms.sum())
    largest_indices = np.argsort(-signed_terms, kind="stable")[:MAX_DRIVERS].tolist()
    return [
        own_features[i]
        for i in largest_indices
        if signed_terms[i] > MIN_DRIVER_SHARE * signed_terms.max()
    ]
