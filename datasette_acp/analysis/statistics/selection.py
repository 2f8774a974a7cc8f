"""The rows in a box of the map, and what sets them apart from all the rows on it."""

from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...decomposition import Array
from ..batches import Batch
from ..data import FittedData, cache_by_options
from ..result import RowName
from .classes import ClassTraits, ClassTraitsBuilder
from .plane import compute_coordinates
from .terms import fetch_texts

# Past this, no URL can name the rows.
MAX_NAMED_ROWS = 1000
INSIDE = 1  # the selection's class code


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float


@dataclass(frozen=True)
class Selection:
    """Every row on the map counts once, whatever its weight, and supplementary rows too."""

    count: int
    total_count: int
    # By variable, in the analysed units.
    means: Array
    overall_means: Array
    v_tests: Array
    traits: ClassTraits
    rowids: list[int] | None  # None past MAX_NAMED_ROWS


@dataclass(frozen=True)
class SelectedRow:
    rowid: int
    name: RowName
    coordinates: Array
    text: str


def find_rows_inside(data: FittedData, box: Box, batch: Batch) -> Array:
    return _is_inside(compute_coordinates(data.on_plane, batch), box)


def _is_inside(coordinates: Array, box: Box) -> Array:
    x, y = coordinates.T
    return (x >= box.left) & (x <= box.right) & (y >= box.bottom) & (y <= box.top)


@cache_by_options("x", "y")
def describe_selection(data: FittedData, box: Box) -> Selection:
    model, traits = data.model, ClassTraitsBuilder(data, class_count=2)
    inside_sum, overall_sum, squares = np.zeros((3, len(model.mean)))
    count, total = 0, data.analysis.row_counts.scored
    rowids: list[int] = []
    for batch in data.batches.iter_batches():
        is_inside, standardised = find_rows_inside(data, box, batch), data.standardise(batch)
        count += int(is_inside.sum())
        rowids += batch.rowids[is_inside][: MAX_NAMED_ROWS - len(rowids)].tolist()
        inside_sum += is_inside @ standardised
        overall_sum += standardised.sum(axis=0)
        squares += np.einsum("ij,ij->j", standardised, standardised)
        traits.add_batch(batch, is_inside.astype(int), weights=None)
    with np.errstate(divide="ignore", invalid="ignore"):
        means, overall_means = inside_sum / count, overall_sum / total
        variance = (squares / total - overall_means**2) * (total - count) / (total - 1) / count
        v_tests = (means - overall_means) / np.sqrt(np.where(variance > 0, variance, np.nan))
    return Selection(
        count=count,
        total_count=total,
        means=model.mean + means * model.unit,
        overall_means=model.mean + overall_means * model.unit,
        v_tests=v_tests,
        traits=traits.build_traits(),
        rowids=rowids if count <= MAX_NAMED_ROWS else None,
    )


def list_selected_rows(
    data: FittedData, box: Box, count: int, after: int | None
) -> list[SelectedRow]:
    """The first `count` of them past the rowid `after`."""
    rows = (
        (int(batch.rowids[index]), coordinates[index])
        for batch in data.batches.iter_batches(data.column_store.iter_blocks(after))
        for coordinates in [compute_coordinates(data.on_plane, batch)]
        for index in np.flatnonzero(_is_inside(coordinates, box))
        if after is None or batch.rowids[index] > after
    )
    page = dict(islice(rows, count))
    names, texts = data.fetch_row_names(list(page)), fetch_texts(data, list(page))
    return list(map(SelectedRow, page, names, page.values(), texts, strict=True))
