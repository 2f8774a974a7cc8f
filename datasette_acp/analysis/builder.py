"""Assembling an Analysis: select the columns, fit, and resolve the options."""

from dataclasses import replace

from ..decomposition import retention
from ..errors import AcpError
from ..features.feature_set import FeatureSet
from ..features.pipeline import Pipeline
from ..messages import _
from ..options import Options
from ..profiling.batteries import list_batteries
from ..profiling.colour_columns import list_colour_columns
from ..profiling.reader import TableReader
from .data import FittedData
from .diagnostics import collect_warnings
from .excluded_rows import resolve_sup_row_names
from .orientation import orient_axes
from .refitting import select_and_fit
from .result import Analysis, require_axis
from .row_names import RowNames
from .statistics.supplementary import fetch_level_labels
from .titles import make_titles
from .truncation import DEFAULT_COMPONENTS

# A save follows the 80% rule this far; noise-like embeddings would require hundreds of columns.
MAX_COMPONENTS = 500
MAX_ROTATED = 30


def build_analysis(
    reader: TableReader, options: Options, to_save: bool, axis_count: int | None
) -> FittedData:
    selection, fit = select_and_fit(reader, resolve_sup_row_names(reader, options), axis_count)
    features, column_store = fit.batches.features, fit.batches.column_store
    for axis in options.flip:
        require_axis(axis, fit.model.rank)
    model = fit.model.flipped(axis - 1 for axis in options.flip)
    recommended = retention.count_to_target(model)
    requested = options.components or max(
        DEFAULT_COMPONENTS, (recommended or 0) if to_save and features.method != "mca" else 0
    )
    components = min(requested, model.rank, MAX_COMPONENTS)
    if options.rotate and not 2 <= components <= MAX_ROTATED:
        raise AcpError(
            "bad_option",
            _("A rotation needs from 2 to {most} components: set _components.", most=MAX_ROTATED),
        )
    row_names = RowNames(selection.scan_result.dataset, selection.naming)
    sup_rows = row_names.fetch_names(fit.batches.sup_rowids.tolist())
    resolved = replace(
        options,
        exclude=(),
        scale=model.scale,
        components=components,
        group=selection.groups,
        row_label=selection.naming.label,
        time=selection.naming.time,
        fit_period=tuple(period.strip() for period in options.fit_period),
        sup_row=tuple(row.key for row in sup_rows),
        **features.to_options(),
    )
    # Without a column that pooling left out, the same request could pool other levels.
    unpooled = [each.column for each in selection.excluded_columns if each.reason == "rare_levels"]
    resolved = replace(resolved, categorical=(*features.level_indices, *unpooled))
    sup_specs = [selection.get_spec(name) for name in selection.sup_columns]
    sample = selection.scan_result.sample
    descriptions = {**selection.descriptions, **reader.dataset.source.descriptions}
    analysis = Analysis(
        options=resolved,
        schema=selection.scan_result.dataset.schema,
        source_columns=reader.dataset.schema.columns,
        pipeline=Pipeline(features, model, components, fit.batches.imputer),
        sup_features=FeatureSet.from_specs(sup_specs, options),
        row_counts=fit.row_counts,
        recommended_components=recommended,
        level_counts={name: len(column_store.get_levels(name) or ()) for name in selection.groups},
        excluded_columns=selection.excluded_columns + fit.constant,
        warnings=[],
        adjustments=selection.adjustments,
        descriptions=descriptions,
        category_candidates=selection.category_candidates,
        short_titles=make_titles(
            [*features.column_names, *selection.sup_columns, *selection.groups], descriptions
        ),
        numeric_columns=[
            name
            for name in sample.columns
            if name not in sample.non_numeric or name in selection.scan_result.number_columns
        ],
        batteries=list_batteries(selection),
        vector_columns=sample.vectors,
        colour_columns=list_colour_columns(
            selection.scan_result,
            [*selection.groups, *resolved.categorical, *resolved.column, *selection.sup_columns],
            selection.excluded_columns,
        ),
        sup_rows=sup_rows,
    )
    data = FittedData(analysis, options, selection, fit.batches)
    if options.orient:
        data = orient_axes(data, options.orient)
    labels = {
        name: fetch_level_labels(data, name, column_store.get_levels(name) or [])
        for name in features.level_indices
    }
    resolved, warnings = selection.reshaping.add_options(resolved), collect_warnings(data, fit)
    return replace(
        data,
        analysis=replace(data.analysis, options=resolved, warnings=warnings, level_labels=labels),
    )
