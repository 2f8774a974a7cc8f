"""The rows in the region of a plane that `_viewport` names."""

from dataclasses import replace

import numpy as np
from cachetools import LRUCache

from ...decomposition import Array
from ...options.values import parse_box
from ...progress import Cost, get_progress
from ..data import FittedData
from .density import DensityBuilder
from .plane import Plane, compute_plane, iter_points
from .point_store import MAX_BYTES_PER_ROW, PointStore
from .scatter import MAX_POINTS, merge_points, select_points
from .top_k import hash_rowids

SAMPLE_SIZE = 300


def compute_visible_plane(data: FittedData) -> Plane:
    """The plane, with only the rows in the viewport if there is one."""
    plane = compute_plane(data)
    if data.options.viewport is None:
        return plane
    box, scatter = parse_box(data.options.viewport), plane.scatter
    # The points of the whole map stay, so the found and the extreme rows are always drawn.
    points = select_points(
        scatter.points, find_inside(scatter.points["x"], scatter.points["y"], box)
    )
    count, density = len(points["rowid"]), None
    if scatter.density is not None:
        store = _get_point_store(data, plane)
        count = sum(len(find_inside(each["x"], each["y"], box)) for each in store.iter_blocks())
        low, high = np.reshape(box, (2, 2))
        grid = DensityBuilder(low, high - low, len(plane.colouring.levels))
        # Hashes are uniform, so a row that is sampled stays so in any smaller viewport.
        max_hash = SAMPLE_SIZE / count * 2**64 if count > MAX_POINTS else np.inf
        parts = [points]
        for block in store.iter_blocks():
            x, y = block["x"], block["y"]
            if not len(inside_indices := find_inside(x, y, box)):
                continue
            has_colour = plane.colouring.kind != "none"
            grid.add_points(
                x[inside_indices],
                y[inside_indices],
                block["colour"][inside_indices] if has_colour else None,
            )
            sampled = inside_indices[hash_rowids(block["rowid"][inside_indices]) < max_hash]
            parts.append({name: block[name][sampled] for name in block.columns})
        points, density = merge_points(parts), grid.build_density() if count > MAX_POINTS else None
    visible = replace(
        scatter,
        count=count,
        points=points,
        names=data.fetch_row_names(points["rowid"]),
        density=density,
        has_level_samples=False,
        entities=data.row_names.fetch_entities(points["rowid"].tolist()),
    )
    return replace(plane, scatter=visible, viewport=box)


def find_inside(x: Array, y: Array, box: tuple[float, float, float, float]) -> Array:
    """The indices of the points in `box`, edges included."""
    return np.flatnonzero((x >= box[0]) & (x <= box[2]) & (y >= box[1]) & (y <= box[3]))


def _get_point_store(data: FittedData, plane: Plane) -> PointStore:
    """A fit keeps the store of the last plane that was zoomed."""
    cache = (data.unrotated or data).cache.setdefault(PointStore, LRUCache(1))
    key = (data.unrotated is None, plane.axes, plane.colouring.kind, plane.colouring.name)
    if key not in cache:
        cache.clear()
        get_progress().reserve("points", Cost(disk=plane.scatter.count * MAX_BYTES_PER_ROW))
        cache[key] = PointStore(iter_points(data, plane.colouring))
    return cache[key]


def measure_point_store(data: FittedData) -> int:
    """The bytes of temporary file that this fit holds."""
    return sum(store.size for store in data.cache.get(PointStore, {}).values())
