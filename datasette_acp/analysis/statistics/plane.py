"""The rows on one plane, with what colours them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ...decomposition import Array
from ...decomposition.model import compute_squared_norms, project_onto
from ...decomposition.supplementary import Ellipse
from ...errors import AcpError
from ...messages import _
from ...scan.column_store import Level
from ..batches import Batch
from ..data import FittedData, cache_by_options
from ..result import is_plane_rotated, select_axes
from .clusters import compute_clusters
from .level_moments import LevelMoments
from .scatter import Points, ScatterBuilder, ScatterData
from .search import search_rows
from .supplementary import compute_groups
from .trajectories import Trajectory, compute_trajectories

SAFE_OFFSET = 1e4
LABEL_TERMS = 2
MAX_ELLIPSES = 12
MAX_DEFAULT_COLOURS = 7


@dataclass(frozen=True)
class Colouring:
    kind: str  # none, group, cluster, column or cos2
    name: str = ""
    levels: list[Level] = field(default_factory=list)
    labels: dict[Any, str] = field(default_factory=dict)  # a foreign key's, or a cluster's words

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("column", "cos2")


@dataclass(frozen=True)
class Plane:
    axes: tuple[int, int]
    colouring: Colouring
    scatter: ScatterData
    centres: dict[int, Array]  # by level code, supplementary rows included
    ellipses: dict[int, Ellipse]
    found_rowids: list[int]  # the rows to ring
    match_count: int  # of the rows that _find matched
    trajectories: list[Trajectory]
    viewport: tuple[float, float, float, float] | None = None  # limits `scatter`


def _find_varying_group(data: FittedData) -> str | None:
    """The first, unless only one of its levels remains after rows are dropped."""
    if not data.analysis.row_counts.dropped:
        return next(iter(data.analysis.groups), None)
    groups = compute_groups(data)
    return next((g.name for g in sorted(groups, key=lambda g: len(g.levels) < 2)), None)


def _find_strongest_category(data: FittedData) -> str | None:
    """The active categorical column of few levels that best explains the first plane."""
    names = [
        name
        for name in data.analysis.features.level_indices
        if len(data.column_store.get_levels(name) or ()) <= MAX_DEFAULT_COLOURS
    ]
    return max(names, key=lambda name: data.analysis.categories.eta2[name][:2].sum(), default=None)


def _choose_colouring(data: FittedData) -> Colouring:
    fitted, groups, name = data.analysis.options, data.analysis.groups, data.options.color
    if name is None and not fitted.clusters:
        name = _find_varying_group(data) or _find_strongest_category(data)
    if name is not None and name in data.analysis.features.level_indices:
        labels = dict(data.analysis.level_labels.get(name, {}))
        return Colouring("group", name, data.column_store.get_levels(name) or [], labels)
    if name in groups:
        labelled = compute_groups(data) if name in data.dataset.source.level_labels else []
        labels = next((group.labels for group in labelled if group.name == name), {})
        return Colouring("group", name, data.column_store.get_levels(name) or [], labels)
    if name in (*fitted.column, *fitted.sup_column):
        return Colouring("column", name)
    if name == "cluster" or (name is None and fitted.clusters):
        if not fitted.clusters:
            raise AcpError("bad_option", _("There are no clusters yet: add _clusters=auto."))
        clusters = compute_clusters(data.unrotated or data)
        levels = [Level(n, c, ()) for n, c in enumerate(clusters.categories.counts.tolist(), 1)]
        terms = enumerate(clusters.traits.terms, 1)
        return Colouring(
            "cluster", "", levels, {n: ", ".join(t[:LABEL_TERMS]) for n, t in terms if t}
        )
    return Colouring(name or "none")


@cache_by_options("x", "y", "color", "find")
def compute_plane(data: FittedData) -> Plane:
    axes, colouring = data.plane_axes, _choose_colouring(data)
    search, trajectories = search_rows(data), compute_trajectories(data)
    found_rowids, level_count = search.rowids, len(colouring.levels)
    if trajectories and search.count > 1:
        found_rowids = [each.rowids[end] for each in trajectories for end in (-1, 0)]
    builder, moments = ScatterBuilder(data, level_count, found_rowids), LevelMoments(level_count)
    for batch, coordinates in _iter_coordinates(data):
        (x, y), priority = coordinates.T, _compute_priority(batch, coordinates)
        colour_values = _get_colour_values(data, colouring, batch, axes)
        compute_quality = partial(_compute_cos2, data, batch, axes)
        builder.add_batch(batch, x, y, priority, colour_values, compute_quality)
        if colour_values is not None and level_count:
            moments.add_batch(batch, coordinates, colour_values)
    centres = {code: each.mean for code, each in moments.build_moments().items()}
    return Plane(
        axes=axes,
        colouring=colouring,
        scatter=builder.build_scatter(has_square_cells=True),
        centres=centres,
        ellipses=moments.build_ellipses() if len(centres) <= MAX_ELLIPSES else {},
        found_rowids=found_rowids,
        match_count=search.count,
        trajectories=trajectories,
    )


def iter_points(data: FittedData, colouring: Colouring) -> Iterator[Points]:
    """Every row's point, by batch."""
    axes, colour_type = data.plane_axes, float if colouring.is_numeric else np.uint16
    for batch, coordinates in _iter_coordinates(data):
        colour_values = _get_colour_values(data, colouring, batch, axes)
        if colour_values is None:
            colour_values = np.zeros(len(batch))
        yield {
            "rowid": batch.rowids,
            "x": coordinates[:, 0],
            "y": coordinates[:, 1],
            "priority": _compute_priority(batch, coordinates),
            "colour": colour_values.astype(colour_type),
            "quality": _compute_cos2(data, batch, axes).astype(np.float32),
            "supplementary": batch.supplementary,
            "imputed": batch.imputed,
        }


def _compute_priority(batch: Batch, coordinates: Array) -> Array:
    """Each row's inertia on the plane, which is proportional to its contribution."""
    inertia = compute_squared_norms(coordinates)
    return inertia if batch.weights is None else inertia * np.nan_to_num(batch.weights)


def compute_coordinates(data: FittedData, batch: Batch) -> Array:
    """Rows × 2, on the requested plane."""
    model = data.model
    coefficients = select_axes(model.eigenvectors, data.plane_axes) / model.unit[:, None]
    # Centring two scores is much cheaper than centring every column, if it costs no digit that
    # a drawing shows.
    if (np.abs(model.mean) < SAFE_OFFSET * model.sd).all():
        return project_onto(batch.values, coefficients) - model.mean @ coefficients
    return project_onto(batch.values - model.mean, coefficients)


def _iter_coordinates(data: FittedData) -> Iterator[tuple[Batch, Array]]:
    return ((batch, compute_coordinates(data, batch)) for batch in data.batches.iter_batches())


def _compute_cos2(
    data: FittedData, batch: Batch, axes: tuple[int, int], rows: Array | None = None
) -> Array:
    if rows is not None:
        batch = batch.select_rows(rows)
    return data.model.compute_row_quality(data.standardise(batch), axes)


def compute_group_ellipses(data: FittedData) -> dict[str, dict[int, Ellipse]]:
    """Every group's ellipses on the plane, by the level's index in Group.levels."""
    if is_plane_rotated(data.options):
        data = data.on_plane
    group_codes = {group.name: group.centres.codes.tolist() for group in compute_groups(data)}
    level_moments = {
        name: LevelMoments(len(data.column_store.get_levels(name) or ())) for name in group_codes
    }
    for batch, coordinates in _iter_coordinates(data) if group_codes else ():
        for name, moments in level_moments.items():
            moments.add_batch(batch, coordinates, batch.read_codes(name))
    return {
        name: {
            group_codes[name].index(code): ellipse
            for code, ellipse in moments.build_ellipses().items()
        }
        for name, moments in level_moments.items()
    }


def _get_colour_values(
    data: FittedData, colouring: Colouring, batch: Batch, axes: tuple[int, int]
) -> Array | None:
    if colouring.kind == "group":
        return batch.read_codes(colouring.name)
    if colouring.kind == "cluster":
        data = data.unrotated or data
        scores = data.model.project(data.standardise(batch), data.components)
        return compute_clusters(data).assign_clusters(batch, scores)
    if colouring.kind == "cos2":
        return _compute_cos2(data, batch, axes)
    return data.read_column(batch, colouring.name) if colouring.kind == "column" else None
