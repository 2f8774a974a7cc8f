"""Warnings about a fit that succeeded but may mislead."""

from collections.abc import Iterator

from ..decomposition import Array, distances
from ..messages import _
from ..profiling.validation import (
    AnalysisWarning,
    detect_unreadable_cells,
    make_exclusion_warning,
)
from .data import FittedData
from .fitting import Fit
from .skew import detect_skewed_axis
from .statistics.top_k import TopK

DOMINANT_PERCENT = 50
# In a small table, a row often makes half of an axis by chance.
FALSE_ALARM_RATE = 1e-4


def collect_warnings(data: FittedData, fit: Fit) -> list[AnalysisWarning]:
    return [
        *_iter_column_warnings(data, fit),
        *_iter_fit_warnings(data, fit),
        *detect_skewed_axis(data),
        *_detect_dominant_rows(data),
    ]


def _iter_column_warnings(data: FittedData, fit: Fit) -> Iterator[AnalysisWarning]:
    selection, options = data.selection, data.options
    yield from selection.warnings
    if selection.is_explicit:
        yield from map(make_exclusion_warning, fit.constant)
    numeric = [*data.analysis.options.column, *selection.sup_columns]
    for name in [*numeric, *filter(None, [options.weight])]:
        if warning := detect_unreadable_cells(selection.scan_result, name):
            yield warning
    if unused := [name for name in (*options.log, *options.log1p) if name not in numeric]:
        message = _("No logarithm was taken of {columns:q}: not analysed.", columns=unused)
        yield AnalysisWarning("unused_log", message)


def _iter_fit_warnings(data: FittedData, fit: Fit) -> Iterator[AnalysisWarning]:
    if (data.options.components or 0) > data.components:
        message = _("Only {count} components can be kept here.", count=data.components)
        yield AnalysisWarning("fewer_components", message)
    if not fit.has_converged:
        message = _("The imputation did not converge: there may be too many missing values.")
        yield AnalysisWarning("not_converged", message)


def _detect_dominant_rows(data: FittedData) -> list[AnalysisWarning]:
    """Rows that contribute over half of an axis that matters, as a mistyped value does."""
    model, batches = data.model, data.batches
    axis_count = min(data.components, data.analysis.recommended_components or data.components)
    bounds = batches.features.get_bounds(data.column_store)
    if bounds is not None and not (batches.weight or batches.imputer):
        low, high = bounds
        if (model.compute_max_contrib(low, high, axis_count) <= DOMINANT_PERCENT).all():
            return []
    top_rows = [TopK(1) for _axis in range(axis_count)]
    for batch, standardised, scores in data.iter_scores(fitted_only=True):
        shares = model.row_contrib(scores[:, :axis_count], batch.weights)
        for top_row, share in zip(top_rows, shares.T, strict=True):
            top_row.add_candidates(share, rowid=batch.rowids, values=standardised)
    warnings: dict[str, AnalysisWarning] = {}
    for axis, top_row in enumerate(top_rows, 1):
        if (percent := top_row.priority[0]) <= DOMINANT_PERCENT + 1e-6:
            continue
        (row,), (values,) = data.fetch_row_names(top_row["rowid"]), top_row["values"]
        fields = {"row": row.label, "share": percent, "axis": axis}
        squared_z = model.project(values, axis)[-1] ** 2 / model.inertia[axis - 1]
        unweighted_share = squared_z / model.moments.count
        if _is_beyond_chance(data, values, unweighted_share, axis_count):
            message = _(
                "Row {row:q} alone makes {share:%} of axis {axis}. Check it for a mistake.",
                **fields,
            )
        elif batches.weight and 100 * unweighted_share < DOMINANT_PERCENT:
            message = _(
                "With its weight, row {row:q} alone makes {share:%} of axis {axis}.", **fields
            )
        else:
            continue
        warnings.setdefault(row.key, AnalysisWarning("dominant_row", message, row.key))
    return list(warnings.values())


def _is_beyond_chance(
    data: FittedData, standardised: Array, axis_share: float, axis_count: int
) -> bool:
    """Whether a row's share of an axis's or a column's variance is too large for normal data."""
    model, row_count = data.model, data.model.moments.count
    if axis_share > distances.compute_max_share(row_count, axis_count, FALSE_ALARM_RATE):
        return True
    cell_shares = (standardised * model.unit / model.sd) ** 2 / (row_count - model.ddof)
    limit = distances.compute_max_share(row_count, len(cell_shares), FALSE_ALARM_RATE)
    return bool((cell_shares[data.analysis.features.numeric_indices] > limit).any())
