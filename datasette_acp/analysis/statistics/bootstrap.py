"""Bootstrap intervals for a fit, from one pass over its rows."""

from dataclasses import dataclass

import numpy as np

from ...decomposition import Array
from ...decomposition.bootstrap import MIN_UNITS, Bootstrap, GroupSums, run_bootstrap
from ...errors import AcpError
from ...messages import Message, _
from ..data import FittedData, cache_statistic
from ..panel import NO_PERIOD
from ..result import get_axis_numbers
from .ranks import read_period_codes

# Each replicate sorts every row.
MAX_RANKED_ROWS = 50_000


@dataclass(frozen=True)
class Intervals:
    """The last dimension of each array holds the bounds, NaN where there is no interval."""

    unit: str  # what is resampled: row or entity
    unit_count: int
    percent: Array  # every axis computed × 2
    cor: Array  # variables × the kept axes and the plane's × 2

    @property
    def has_enough_units(self) -> bool:
        return self.unit_count >= MIN_UNITS


@dataclass(frozen=True)
class _Resampling:
    unit: str
    unit_count: int
    bootstrap: Bootstrap | None  # None with too few units


def compute_intervals(data: FittedData) -> Intervals | None:
    """None unless they are requested, and for rotated axes."""
    if "bootstrap" not in data.options.extra or data.unrotated:
        return None
    model = data.model
    axis_count = min(max(data.components, *get_axis_numbers(data.options)), model.component_count)
    resampling = _resample_units(data, axis_count)
    percent = np.full((model.component_count, 2), np.nan)
    cor = np.full((len(model.mean), axis_count, 2), np.nan)
    if bootstrap := resampling.bootstrap:
        percent[: len(bootstrap.percent_interval)] = bootstrap.percent_interval
        cor[:, : bootstrap.cor_interval.shape[1]] = bootstrap.cor_interval
    return Intervals(resampling.unit, resampling.unit_count, percent, cor)


def count_scored_rows(data: FittedData) -> int:
    return data.analysis.row_counts.used + data.analysis.row_counts.supplementary


def find_rank_intervals(data: FittedData, axis: int, rowids: Array) -> Array:
    """Rows × 2: the best and the worst rank within each row's period, NaN if there are none."""
    if (row_count := count_scored_rows(data)) > MAX_RANKED_ROWS:
        raise AcpError("too_large", describe_rank_limit(row_count))
    scored_rowids, bounds = _compute_rank_intervals(data, axis)
    return bounds[np.searchsorted(scored_rowids, rowids)]


def describe_rank_limit(row_count: int) -> Message:
    return _(
        "Rank intervals are limited to {most} rows, and there are {count}. Filter the rows.",
        most=MAX_RANKED_ROWS,
        count=row_count,
    )


@cache_statistic
def _compute_rank_intervals(data: FittedData, axis: int) -> tuple[Array, Array]:
    bootstrap = _resample_units(data, max(data.components, axis + 1)).bootstrap
    basis = bootstrap.basis if bootstrap else np.empty((len(data.model.mean), 0))
    parts = [
        (batch.rowids, read_period_codes(data, batch), data.standardise(batch) @ basis)
        for batch in data.batches.iter_batches()
    ]
    rowids, periods, coordinates = map(np.concatenate, zip(*parts, strict=True))
    bounds = np.full((len(rowids), 2), np.nan)
    if bootstrap and axis < bootstrap.directions.shape[2]:
        for period in np.setdiff1d(periods, [NO_PERIOD]):
            is_member = periods == period
            bounds[is_member] = bootstrap.compute_rank_interval(coordinates[is_member], axis)
    return rowids, bounds


@cache_statistic
def _resample_units(data: FittedData, axis_count: int) -> _Resampling:
    # An entity's rows are not independent, so they are drawn together.
    panel = data.panel if data.panel and data.panel.entity else None
    unit_count = panel.entity_count if panel else data.analysis.row_counts.used
    sums, start = GroupSums(data.model, unit_count), 0
    is_fitted = np.zeros(unit_count if panel else 0, dtype=bool)
    for batch in data.batches.iter_fitted_batches():
        if panel:
            units = batch.select_own_rows(panel.read_entities(batch.block))
            is_fitted[units] = True
        else:
            units = np.arange(start, start := start + len(batch))
        sums.add_rows(units, data.standardise(batch), batch.weights)
    is_indicator = np.isin(np.arange(len(data.model.mean)), list(data.analysis.features.levels))
    fitted_count = int(is_fitted.sum()) if panel else unit_count
    bootstrap = run_bootstrap(sums, axis_count, is_indicator) if fitted_count >= MIN_UNITS else None
    return _Resampling("entity" if panel else "row", fitted_count, bootstrap)
