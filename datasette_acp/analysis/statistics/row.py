"""One row explained: its values, its coordinates, and its neighbours."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from ...decomposition import Array, Projection
from ...decomposition.model import compute_squared_norms
from ...errors import AcpError
from ...messages import _
from ...sources.keys import find_rowid
from ..batches import Batch
from ..data import FittedData
from ..excluded_rows import make_absent_row_error
from ..result import RowName
from ..scores import RowMetrics
from .model import compute_limits
from .top_k import TopK

NEIGHBOURS = 5
MAX_OTHER_CELLS = 200
MAX_CELL_LENGTH = 2000
FIRST_ROWS = 4
ALL_ROWS = 10  # up to this many, the worked example has every row, so its sums can be checked


@dataclass(frozen=True)
class ProjectedRow:
    name: RowName
    rowid: int
    stored: list[Any]  # the cells as the table holds them
    values: Array  # as analysed: encoded and imputed
    standardised: Array
    missing: Array
    supplementary: bool
    # Over every axis computed.
    coord: Array
    cos2: Array
    contrib: Array
    measures: dict[str, Any]  # dist, t2, residual and any cluster

    def split_coordinates(self, model: Projection) -> Array:
        """Variables × axes: each variable's part of the row's coordinate."""
        return self.standardised[:, None] * model.eigenvectors


@dataclass(frozen=True)
class RowExplanation:
    row: ProjectedRow
    limits: tuple[float, float]  # of T² and of the residual
    neighbours: list[tuple[RowName, float]]  # with their squared distances
    other: ProjectedRow | None  # the row that `_compare` names
    other_cells: dict[str, str]  # of the columns that are not analysed
    period: str | None

    @property
    def d2_terms(self) -> Array:
        """Each variable's part of the squared distance to `other`."""
        assert self.other is not None
        return (self.row.standardised - self.other.standardised) ** 2


def explain_row(data: FittedData, key: str) -> RowExplanation:
    if (rowid := find_rowid(data.dataset, key)) is None:
        raise make_absent_row_error(data.selection, key)
    row, other = _project_by_rowid(data, rowid, status=404), None
    if data.options.compare is not None:
        (other_rowid,) = data.row_names.find_rowids(data.options.compare, "compare")
        other = _project_by_rowid(data, other_rowid, status=400)
    return RowExplanation(
        row,
        compute_limits(data),
        _find_neighbours(data, row),
        other,
        _fetch_other_cells(data, rowid),
        data.row_names.fetch_period(rowid),
    )


def project_first_rows(data: FittedData) -> list[ProjectedRow]:
    row_count = data.analysis.row_counts.used
    single_rows = (
        batch.select_rows(np.array([index]))
        for batch in data.batches.iter_fitted_batches()
        for index in range(len(batch))
    )
    count = row_count if row_count <= ALL_ROWS else FIRST_ROWS
    return [_project_single_row(data, batch) for batch in islice(single_rows, count)]


def _project_by_rowid(data: FittedData, rowid: int, status: int) -> ProjectedRow:
    blocks = islice(data.column_store.iter_blocks(after=rowid - 1), 1)
    for batch in data.batches.iter_batches(blocks):
        if len(batch := batch.filter_rows(batch.rowids == rowid)):
            return _project_single_row(data, batch)
    message = _("That row was left out: it has nothing to analyse, or is not data.")
    if data.options.missing == "drop" and data.analysis.features.has_named_features:
        message = _(
            "That row was left out: it has a missing value or is not data. _missing=mean imputes."
        )
    raise AcpError("dropped_row", message, status)


def _project_single_row(data: FittedData, batch: Batch) -> ProjectedRow:
    standardised, features = data.standardise(batch), data.analysis.features
    every_axis = RowMetrics(data, standardised, batch, len(data.model.eigenvalues))
    kept_metrics = RowMetrics(data, standardised, batch)
    names = ["dist", "t2", "residual", *(["cluster"] if data.options.clusters else [])]
    names += ["unseen"] if features.levels else []
    rowid, values = int(batch.rowids[0]), batch.values[0]
    (cells,) = data.dataset.fetch_cells([rowid], features.column_names)
    cells_by_name = dict(zip(features.column_names, cells, strict=True))
    return ProjectedRow(
        name=data.fetch_row_names([rowid])[0],
        rowid=rowid,
        stored=features.list_stored_cells(cells_by_name, values),
        values=values,
        standardised=standardised[0],
        missing=np.zeros(len(values), bool) if batch.missing is None else batch.missing[0],
        supplementary=bool(batch.supplementary[0]),
        coord=every_axis.scores[0],
        cos2=every_axis.cos2[0],
        contrib=every_axis.contrib[0],
        measures={name: getattr(kept_metrics, name)[0].item() for name in names},
    )


def _fetch_other_cells(data: FittedData, rowid: int) -> dict[str, str]:
    rows, analysis = data.dataset.rows, data.analysis
    hidden = {*analysis.features.column_names, *analysis.vector_columns}
    names = [name for name in analysis.schema.columns if name not in hidden][:MAX_OTHER_CELLS]
    if not names:
        return {}
    texts = ", ".join(
        f"iif(typeof({cell}) = 'blob', 'BLOB', substr({cell}, 1, {MAX_CELL_LENGTH}) "
        f"|| iif(length({cell}) > {MAX_CELL_LENGTH}, '…', ''))"
        for cell in map(rows.columns.__getitem__, names)
    )
    records = data.dataset.fetch_rows(
        f"select {texts} from {rows.table} where {rows.rowid} = {rowid}"
    )
    return {
        name: text or "" for record in records for name, text in zip(names, record, strict=True)
    }


def _find_neighbours(data: FittedData, row: ProjectedRow) -> list[tuple[RowName, float]]:
    """The nearest rows over all variables, with their squared distances."""
    nearest = TopK(NEIGHBOURS)
    for batch in data.batches.iter_batches():
        offsets = data.standardise(batch)
        offsets -= row.standardised
        negative_d2 = np.where(batch.rowids == row.rowid, -np.inf, -compute_squared_norms(offsets))
        nearest.add_candidates(negative_d2, rowid=batch.rowids)
    names = data.fetch_row_names(nearest["rowid"])
    return list(zip(names, (-nearest.priority).tolist(), strict=True))
