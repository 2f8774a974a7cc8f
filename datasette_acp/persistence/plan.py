"""Everything that a save will write, computed first so that the database is locked only briefly."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..analysis.data import FittedData
from ..analysis.scores import SLICE_CELLS, ScoreTable
from ..analysis.statistics.model import compute_rotation
from ..options import Options
from ..options.arguments import to_query_pairs
from ..profiling.recorded_decisions import encode_decisions
from ..sources.reshaping.transpose import TransposedDataset
from ..sources.reshaping.wide import MAX_NAMED_VARIABLES
from ..sqlite.connection import decode_exact, decode_lossy, use_text_factory
from ..sqlite.errors import translate_errors
from ..sqlite.syntax import fold_identifier_case
from .checksums import compute_source_checksum
from .contents import Parent, TableContents, ViewContents
from .copies import RENAME_PREFIX
from .lineage import list_requirements
from .markers import Requirements
from .record import Axes, Origin, Pairs
from .save_options import SaveOptions, require_impersonal
from .supplementary_rows import read_row_values
from .view_check import build_verified_view

VECTOR_COLUMN = "embedding"
SAVED_EXTRAS = ("rank", "bootstrap", "quality", "outliers")
# The filters that can select rows by the contents of another table.
CROSS_TABLE_FILTERS = ("_where", "_through", "_m2m.", "_ref.")


@dataclass(frozen=True)
class SavePlan:
    """Independent of its analysis and connection, so another thread may write it."""

    origin: Origin
    target: SaveOptions
    requirements: Requirements
    options: Pairs
    row_count: int
    percent: list[float]
    model: Mapping[str, Any]
    details: Mapping[str, Any]
    scores: TableContents | ViewContents
    loadings: TableContents


def prepare_save(
    data: FittedData, origin: Origin, target: SaveOptions, extras: Collection[str] = ()
) -> SavePlan:
    """`store.write_plan` then writes the result."""
    dataset, analysis = data.dataset, data.analysis
    require_impersonal(dataset.source)
    extras = tuple(name for name in SAVED_EXTRAS if name in extras and target.kind != "vector")
    table = ScoreTable(data, extras, saved=True)
    with translate_errors(dataset.connection):
        requirements = list_requirements(dataset.connection, dataset.source, origin)
        details = _build_details(data, origin, target)
        scores: TableContents | ViewContents
        if target.kind == "view":
            scores = build_verified_view(table)
        else:
            build = _build_vector_table if target.kind == "vector" else _build_scores_table
            with use_text_factory(
                dataset.connection, decode_exact if dataset.rows.utf8 else decode_lossy
            ):
                scores = build(table, _choose_parent(data, origin, requirements))
    return SavePlan(
        origin=origin,
        target=target,
        requirements=requirements,
        options=to_query_pairs(replace(_get_recorded_options(data), extra=extras)),
        row_count=analysis.row_counts.scored,
        percent=data.model.percent[: data.components].tolist(),
        model={**analysis.pipeline.to_json(), "sd": data.model.sd.tolist()},
        details=details,
        scores=scores,
        loadings=_build_loadings_table(data),
    )


def align_axes(data: FittedData, recorded: Axes) -> FittedData:
    """The fit with each axis oriented as in a recorded model."""
    if data.options.orient:
        return data  # the column decides, and not the earlier fit
    variables, eigenvectors = data.analysis.variables, data.model.eigenvectors
    return data.flip_axes(
        axis
        for axis, entries in enumerate(recorded[: data.components])
        if np.array([entries.get(name, 0) for name in variables]) @ eigenvectors[:, axis] < 0
    )


def _get_recorded_options(data: FittedData) -> Options:
    """A refresh puts them in a URL, which cannot name every variable of a very wide pivot.

    The variables of a transposed table are its rows, which a refresh reads again.
    """
    options, requested = data.analysis.options, data.options
    if len(options.column) <= MAX_NAMED_VARIABLES and not options.transpose:
        return options
    return replace(options, column=requested.column, exclude=requested.exclude)


def _build_details(data: FittedData, origin: Origin, target: SaveOptions) -> dict[str, Any]:
    """The record's open JSON object. docs/sql.md lists its keys."""
    dataset, schema = data.dataset, data.analysis.schema
    keys, columns = data.analysis.options.sup_row, schema.key or schema.columns
    return {
        "as": target.kind,
        "decisions": encode_decisions(data.selection.specs.values(), data.selection.row_exclusions),
        "row_labels": dataset.label_cells if isinstance(dataset, TransposedDataset) else {},
        "source_checksum": compute_source_checksum(dataset.connection, origin, dataset.source.sql),
        "supplementary_rows": read_row_values(dataset, keys, columns),
    }


def _choose_parent(data: FittedData, origin: Origin, requirements: Requirements) -> Parent | None:
    """The target of the foreign key, if one is declared."""
    schema, table = data.analysis.schema, data.dataset.source.table
    # Datasette 0.65 counts a row's incoming references for anyone, which would reveal the rows
    # that a private table selected.
    if len(requirements) > 1 and any(k.startswith(CROSS_TABLE_FILTERS) for k, _ in origin.filters):
        return None
    return (table, schema.key) if schema.kind == "table" and table and schema.key else None


def _build_scores_table(table: ScoreTable, parent: Parent | None) -> TableContents:
    schema = table.data.analysis.schema
    types = {column.name: "INTEGER" if column.is_integer else "REAL" for column in table.scores}
    contents = TableContents(list(table.identity.values()), types, bool(schema.key), parent)
    if schema.key_is_rowid:
        for rowids, arrays in table.iter_blocks():
            contents.add_by_integer_key(rowids, arrays)
    else:
        for _rowids, columns in table.iter_slices():
            contents.add_rows(columns)
    return contents


def _build_vector_table(table: ScoreTable, parent: Parent | None) -> TableContents:
    """Each row's scores as one little-endian float32 BLOB, which sqlite-vec can search."""
    data = table.data
    identity = [
        RENAME_PREFIX + name if fold_identifier_case(name) == VECTOR_COLUMN else name
        for name in table.identity.values()
    ]
    is_keyed = bool(data.analysis.schema.key)
    contents = TableContents(identity, {VECTOR_COLUMN: "BLOB"}, is_keyed, parent)
    step = max(SLICE_CELLS // (len(identity) + 1), 1)
    for rowids, arrays in table.iter_blocks():
        vectors = np.column_stack(arrays[: data.components]).astype("<f4", order="C")
        for start in range(0, len(rowids), step):
            rows = slice(start, start + step)
            blobs = [vector.tobytes() for vector in vectors[rows]]
            contents.add_rows([*table.fetch_identity(rowids[rows].tolist()), blobs])
    return contents


def _build_loadings_table(data: FittedData) -> TableContents:
    model = data.model
    matrices = {"pc{}": model.variable_coord, "pc{}_eigenvector": model.eigenvectors}
    if data.analysis.options.rotate:
        matrices["rc{}"] = compute_rotation(data).loadings
    columns = {"mean": model.mean, "sd": model.sd}
    for pattern, matrix in matrices.items():
        for axis in range(data.components):
            columns[pattern.format(axis + 1)] = matrix[:, axis]
    contents = TableContents(["variable"], dict.fromkeys(columns, "REAL"), keyed=True)
    contents.add_rows([data.analysis.variables, *(column.tolist() for column in columns.values())])
    return contents
