"""What a scatter plot needs from any number of rows: some points, and a density of all."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...decomposition import Array
from ...scan.spill import SpillFile
from ..batches import Batch
from ..data import FittedData
from ..result import RowName
from .density import Density, DensityBuilder
from .top_k import TopK, hash_rowids

MAX_POINTS = 2000
EXTREME_POINTS = 150
SUPPLEMENTARY_POINTS = 80
LEVEL_POINTS = 240  # divided between the levels
LEVEL_SAMPLE_RANGE = (3, 60)
# A density of a few thousand rows is sparse, so a sample of them is drawn too.
MAX_SPARSE_ROWS, SPARSE_SAMPLE_SIZE = 30_000, 700
# Until the grid's bounds are known, coordinates are spilled as 16-bit fractions of their
# block's range.
QUANTISATION_STEPS = 2**16 - 1

# By name: rowid, x, y, priority, colour, quality, supplementary, imputed.
type Points = dict[str, Array]


@dataclass(frozen=True)
class ScatterData:
    count: int  # in the viewport, if there is one
    # These three cover every row, whatever the viewport.
    low: Array
    high: Array
    colour_range: tuple[float, float]
    points: Points  # by decreasing priority
    names: list[RowName]
    density: Density | None
    has_level_samples: bool = False  # of the levels that the density hides
    entities: list[Any] | None = None  # in a panel, by point


class _SpilledBlock(NamedTuple):
    offset: int
    row_count: int
    low: Array
    step: Array
    colour_type: np.dtype | None


def merge_points(parts: Iterable[Points]) -> Points:
    """Each row once, by decreasing priority."""
    parts = list(filter(None, parts))
    points = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    unique = np.unique(points["rowid"], return_index=True)[1]
    return select_points(points, unique[np.argsort(-points["priority"][unique], kind="stable")])


def select_points(points: Points, indices: Array) -> Points:
    return {name: values[indices] for name, values in points.items()}


class ScatterBuilder:
    """A colour value is a code below `level_count`, or a number if `level_count` is 0."""

    def __init__(
        self, data: FittedData, level_count: int = 0, required_rowids: Collection[int] = ()
    ) -> None:
        self._data, self._level_count = data, level_count
        self._required_rowids = list(required_rowids)
        self._row_count = data.analysis.row_counts.scored
        self._is_dense = self._row_count > MAX_POINTS
        self._extreme = TopK(EXTREME_POINTS if self._is_dense else MAX_POINTS)
        self._supplementary = TopK(SUPPLEMENTARY_POINTS)
        self._required = TopK(len(required_rowids) or 1)
        quota = int(np.clip(LEVEL_POINTS // max(level_count, 1), *LEVEL_SAMPLE_RANGE))
        self._level_samples = [TopK(quota) for _level in range(level_count)]
        self._sample = TopK(SPARSE_SAMPLE_SIZE)
        self._low, self._high = np.full(2, np.inf), np.full(2, -np.inf)
        self._colour_range: tuple[Any, Any] = (np.nan, np.nan)
        self._spill = SpillFile()
        self._spilled_blocks: list[_SpilledBlock] = []

    def add_batch(
        self,
        batch: Batch,
        x: Array,
        y: Array,
        priority: Array,
        colour_values: Array | None = None,
        compute_quality: Callable[[Array], Array] | None = None,
    ) -> None:
        """`compute_quality` receives the indices of the few rows that are kept."""

        def add_candidates(top: TopK, ranking: Array, mask: Array | bool = True) -> None:
            if not len(rows := top.select_candidates(ranking, mask)):
                return
            points = {
                "rowid": batch.rowids[rows],
                "x": x[rows],
                "y": y[rows],
                "priority": priority[rows],
                "colour": np.zeros(len(rows)) if colour_values is None else colour_values[rows],
                "quality": compute_quality(rows) if compute_quality else np.full(len(rows), np.nan),
                "supplementary": batch.supplementary[rows],
                "imputed": batch.imputed[rows],
            }
            top.add_candidates(ranking[rows], **points)

        low, high = np.array([x.min(), y.min()]), np.array([x.max(), y.max()])
        self._low, self._high = np.minimum(self._low, low), np.maximum(self._high, high)
        if colour_values is not None and not self._level_count:
            self._colour_range = (
                np.fmin.reduce(colour_values, initial=self._colour_range[0]),
                np.fmax.reduce(colour_values, initial=self._colour_range[1]),
            )
        add_candidates(self._extreme, priority)
        if not self._is_dense:
            return
        self._spill_points(x, y, colour_values, low, high)
        if batch.fitted is not None:
            add_candidates(self._supplementary, priority, ~batch.fitted)
        if self._required_rowids:
            add_candidates(self._required, priority, np.isin(batch.rowids, self._required_rowids))
        if self._row_count <= MAX_SPARSE_ROWS:
            add_candidates(self._sample, hash_rowids(batch.rowids))
        if colour_values is not None and self._level_count:
            hashes = hash_rowids(batch.rowids)
            thresholds = np.array([sample.threshold for sample in self._level_samples])
            for code in np.unique(colour_values[hashes > thresholds[colour_values]]):
                add_candidates(self._level_samples[code], hashes, colour_values == code)

    def build_scatter(self, has_square_cells: bool) -> ScatterData:
        selections = [self._extreme, self._supplementary, self._required, self._sample]
        density, hidden_levels = None, []
        if self._is_dense:
            grid = self._bin_spilled_points(has_square_cells)
            density, hidden_levels = grid.build_density(), grid.list_hidden_levels()
        selections += [self._level_samples[code] for code in hidden_levels]
        points = merge_points(top.columns for top in selections)
        return ScatterData(
            count=self._row_count,
            low=self._low,
            high=self._high,
            colour_range=self._colour_range,
            points=points,
            names=self._data.fetch_row_names(points["rowid"]),
            density=density,
            has_level_samples=bool(hidden_levels),
            entities=self._data.row_names.fetch_entities(points["rowid"].tolist()),
        )

    def _spill_points(
        self, x: Array, y: Array, colour_values: Array | None, low: Array, high: Array
    ) -> None:
        step = np.where(high > low, high - low, 1) / QUANTISATION_STEPS
        arrays = [((v - low[axis]) / step[axis]).astype(np.uint16) for axis, v in enumerate((x, y))]
        if colour_values is not None:
            arrays.append(colour_values.astype(np.uint16 if self._level_count else float))
        colour_type = None if colour_values is None else arrays[-1].dtype
        offset = self._spill.append(*arrays)
        self._spilled_blocks.append(_SpilledBlock(offset, len(x), low, step, colour_type))

    def _bin_spilled_points(self, has_square_cells: bool) -> DensityBuilder:
        span = self._high - self._low
        size = np.where((span > 0) & (not has_square_cells), span, span.max() or 1)
        grid = DensityBuilder(self._low, size, self._level_count)
        for offset, row_count, low, step, colour_type in self._spilled_blocks:
            steps = self._spill.read_into(np.empty((2, row_count), np.uint16), offset)
            colour_values = None
            if colour_type is not None:
                colour_values = np.empty(row_count, colour_type)
                self._spill.read_into(colour_values, offset + steps.nbytes)
            x, y = steps * step[:, None] + low[:, None]
            grid.add_points(x, y, colour_values)
        return grid
