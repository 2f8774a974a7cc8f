"""From a selection of columns to a fitted model, counting every row on the way."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..decomposition import Array, Model, Moments
from ..decomposition.imputation import Imputer, fit_iteratively
from ..decomposition.truncated import is_wide
from ..errors import AcpError
from ..features.feature_set import FeatureSet
from ..messages import _
from ..options import Options
from ..profiling.selection import Selection
from ..profiling.validation import ExcludedColumn, make_too_few_columns_error
from ..progress import get_progress
from ..scan.cost import estimate_fit_cost
from ..scan.spill import SpillFile
from ..sources.keys import find_rowid
from ..sources.reshaping.wide import WideDataset
from .batches import Batch, BatchIterator
from .panel import PanelIndex
from .row_counts import RowCounts, list_dropped_rows
from .row_names import RowNames
from .truncation import fit_model

MIN_ROWS = 3
IMPUTATION_PASSES = 10  # what iterating typically costs, against reading the cells once


@dataclass(frozen=True)
class Fit:
    batches: BatchIterator
    model: Model
    row_counts: RowCounts
    constant: list[ExcludedColumn]  # features that do not vary on the rows used
    has_converged: bool


def fit_selection(selection: Selection, options: Options, axis_count: int | None) -> Fit:
    batches = _build_batch_iterator(selection, options)
    scale = batches.features.is_scaled_by_default if options.scale is None else options.scale
    passes = IMPUTATION_PASSES if options.missing == "iterative" and batches.has_missing else 1
    width = len(batches.features.names)
    get_progress().reserve("fit", estimate_fit_cost(batches.column_store.row_count, width, passes))
    constant: list[ExcludedColumn] = []
    while True:
        batches = _add_mean_imputer(batches)
        moments, row_counts = _compute_moments(selection, batches)
        is_constant, features = moments.find_constant_columns(), batches.features
        if not is_constant.any():
            break
        varying = features.select_features(~is_constant)
        constant += [
            ExcludedColumn.from_reason(name, "constant")
            for name in sorted(
                set(features.variables) - set(varying.variables), key=features.variables.index
            )
        ]
        if len(varying.variables) < 2:
            raise make_too_few_columns_error(constant + selection.excluded_columns)
        batches = replace(batches, features=varying, imputer=None)
        # Without a whole column, the rows that only its missing values kept out come back.
        if batches.features.column_names == features.column_names and not batches.keeps_missing:
            moments = moments.select(np.flatnonzero(~is_constant).tolist())
            break
    if not np.isfinite(moments.variance()).all():
        raise AcpError(
            "extreme_values", _("The values are too large to square. Rescale them and try again.")
        )
    converged = True
    if options.missing == "iterative" and batches.imputer:
        imputer, converged = _fit_iterative_imputer(batches, batches.imputer, scale)
        batches = replace(batches, imputer=imputer)
        moments, row_counts = _compute_moments(selection, batches)
    batches = replace(batches, features=batches.features.with_means(moments.mean))
    column_weights = batches.features.get_column_weights(moments.mean)
    model = fit_model(moments, batches, axis_count, scale, options.ddof, column_weights)
    return Fit(batches, model, row_counts, constant, converged)


def _build_batch_iterator(selection: Selection, options: Options) -> BatchIterator:
    column_store, dataset = selection.scan_result.column_store, selection.scan_result.dataset
    features = FeatureSet.from_specs(selection.active_specs, options)
    if options.weight and column_store.statistics[options.weight].minimum < 0:
        raise AcpError(
            "bad_weight",
            _(
                "Column {column:q} holds {value}, and a weight cannot be negative. "
                "Filter those rows out, or choose another column.",
                column=options.weight,
                value=column_store.statistics[options.weight].minimum,
            ),
        )
    naming = selection.naming
    names = RowNames(dataset, naming)
    sup_rows = options.sup_row
    if dataset.source.decisions and isinstance(dataset, WideDataset):
        # A refresh omits a deleted row, which only the reshaped table can detect.
        sup_rows = tuple(key for key in sup_rows if find_rowid(dataset, key) is not None)
    rowids = [
        rowid
        for text in sup_rows
        for rowid in names.find_rowids(text, "sup_row", allow_entity=True)
    ]
    panel = PanelIndex(dataset, column_store, naming.time, naming.label) if naming.time else None
    if options.fit_period and not panel:
        raise AcpError("bad_option", _("To fit on a period, choose a time column first."))
    return BatchIterator(
        column_store=column_store,
        features=features,
        weight=options.weight,
        sup_rowids=np.array(list(dict.fromkeys(rowids)), dtype=np.int64),
        keeps_missing=options.missing != "drop",
        drops_empty_rows=selection.drops_empty_rows,
        panel=panel,
        fit_periods=tuple(panel.find_periods(options.fit_period)) if panel else (),
    )


def _add_mean_imputer(batches: BatchIterator) -> BatchIterator:
    if not (batches.keeps_missing and batches.has_missing):
        return batches
    blocks = batches.iter_fitted_blocks()
    return replace(batches, imputer=Imputer.with_means(blocks, len(batches.features.names)))


def _compute_moments(selection: Selection, batches: BatchIterator) -> tuple[Moments, RowCounts]:
    dropped: Counter[str] = Counter()
    flagged: Counter[str] = Counter()
    diagonal = is_wide(batches.column_store.row_count, len(batches.features.names))

    def summarize_batch(batch: Batch) -> tuple[Moments | None, Counter[str], Counter[str]]:
        flags = Counter(
            supplementary=int(batch.supplementary.sum()), imputed=int(batch.imputed.sum())
        )
        if not len(fitted := batch.filter_rows(batch.fitted)):
            return None, batch.dropped, flags
        return Moments.of(fitted.values, fitted.weights, diagonal=diagonal), batch.dropped, flags

    def iter_moments() -> Iterator[Moments]:
        for moments, dropped_counts, flag_counts in batches.map_batches(summarize_batch):
            dropped.update(dropped_counts)
            flagged.update(flag_counts)
            if moments:
                yield moments

    if moments := batches.get_scanned_moments():
        reason = batches.features.encoders[0].drop_reason
        dropped[reason] = batches.column_store.row_count - moments.count
    else:
        moments = Moments.merge_all(iter_moments())
    row_counts = RowCounts(
        used=moments.count if moments else 0,
        supplementary=flagged["supplementary"],
        imputed=flagged["imputed"],
        dropped=list_dropped_rows(selection, batches.features, dropped),
    )
    if moments is None or row_counts.used < MIN_ROWS:
        raise _make_too_few_rows_error(row_counts, batches.column_store.row_count)
    return moments, row_counts


def _make_too_few_rows_error(row_counts: RowCounts, matched: int) -> AcpError:
    suggestion = _("Widen the filter, or set fewer rows aside.")
    for dropped in row_counts.dropped:
        if missing_counts := dropped.details.get("columns"):
            suggestion = _(
                "Leave out a column with missing values, such as {column:q}, or impute them with "
                "_missing=mean.",
                column=max(missing_counts, key=missing_counts.get),
            )
    return AcpError(
        "too_few_rows",
        _(
            "A PCA needs at least {least} rows, and {used} of {matched} can be used. {advice}",
            least=MIN_ROWS,
            used=row_counts.used,
            matched=matched,
            advice=suggestion,
        ),
    )


def _fit_iterative_imputer(
    batches: BatchIterator, mean_imputer: Imputer, scale: bool
) -> tuple[Imputer, bool]:
    """Complete rows are summed once; each iteration reads only the incomplete ones."""
    spill, chunks = SpillFile(), []

    def iter_complete_moments() -> Iterator[Moments]:
        for batch in replace(batches, imputer=None).iter_fitted_batches():
            if len(incomplete := batch.filter_rows(batch.imputed)):
                weights = [] if incomplete.weights is None else [incomplete.weights]
                chunks.append((spill.append(incomplete.values.T, *weights), len(incomplete)))
            if len(complete_rows := batch.filter_rows(~batch.imputed)):
                yield Moments.of(complete_rows.values, complete_rows.weights)

    def iter_incomplete_blocks() -> Iterator[tuple[Array, Array | None]]:
        width = len(batches.features.names)
        for offset, count in chunks:
            get_progress().check()
            columns = spill.read_into(np.empty((width + bool(batches.weight), count)), offset)
            yield columns[:width].T, columns[width] if batches.weight else None

    complete_moments = Moments.merge_all(iter_complete_moments())
    return fit_iteratively(mean_imputer, complete_moments, iter_incomplete_blocks, scale)
