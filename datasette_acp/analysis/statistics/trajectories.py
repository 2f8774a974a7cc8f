"""The path of the entities that `_find` matches, from period to period."""

from dataclasses import dataclass

import numpy as np

from ...decomposition import Array
from ...decomposition.model import project_onto
from ..data import FittedData, cache_by_options
from ..panel import MAX_PERIODS, NO_PERIOD, PanelIndex
from ..result import MAX_LABEL, select_axes
from .search import search_rows

# A longer trajectory is thinned to this many evenly spaced points.
MAX_POINTS = 400


@dataclass(frozen=True)
class Trajectory:
    entity: str
    row_count: int
    # One entry a point, earliest first.
    rowids: list[int]
    keys: list[str]
    periods: list[str]
    period_codes: Array
    coordinates: Array  # on the plane


@cache_by_options("x", "y", "find")
def compute_trajectories(data: FittedData) -> list[Trajectory]:
    """Empty outside a panel, and when the search matches too many entities to draw."""
    if data.panel is None:
        return []
    rowids = search_rows(data).entity_rowids
    return list(filter(None, (_trace_entity(data, data.panel, rowid) for rowid in rowids)))


def _trace_entity(data: FittedData, panel: PanelIndex, rowid: int) -> Trajectory | None:
    """None unless the entity of this row has several scored rows, one a period."""
    rows, entity_sql = data.dataset.rows, data.row_names.label_sql
    own_entity = f"(select {entity_sql} from {rows.table} where {rows.rowid} = {rowid})"
    records = data.dataset.fetch_rows(
        f"select {rows.rowid} {rows.build_from_clause(f'{entity_sql} = {own_entity}')} "
        f"limit {MAX_PERIODS}"
    )
    entity_rowids, parts = np.array(records, dtype=np.int64).ravel(), []
    blocks = (b for b in data.column_store.iter_blocks() if np.isin(b.rowids, entity_rowids).any())
    directions = select_axes(data.model.eigenvectors, data.plane_axes)
    for batch in data.batches.iter_batches(blocks):
        has_period = batch.select_own_rows(panel.read_periods(batch.block)) != NO_PERIOD
        batch = batch.filter_rows(np.isin(batch.rowids, entity_rowids) & has_period)
        codes = batch.select_own_rows(panel.read_periods(batch.block))
        parts.append((batch.rowids, codes, project_onto(data.standardise(batch), directions)))
    if not parts:
        return None
    rowids, codes, coordinates = map(np.concatenate, zip(*parts, strict=True))
    if len(np.unique(codes)) < max(len(codes), 2):
        return None
    sampled_indices = (
        np.linspace(0, len(codes) - 1, min(len(codes), MAX_POINTS)).round().astype(int)
    )
    order = np.argsort(codes)[sampled_indices]
    ((entity,),) = data.dataset.fetch_rows(f"select substr({own_entity}, 1, {MAX_LABEL})")
    return Trajectory(
        entity=str(entity),
        row_count=len(codes),
        rowids=rowids[order].tolist(),
        keys=[name.key for name in data.fetch_row_names(rowids[order])],
        periods=[panel.periods[code] for code in codes[order]],
        period_codes=codes[order],
        coordinates=coordinates[order],
    )
