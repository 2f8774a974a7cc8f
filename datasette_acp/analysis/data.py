"""The rows behind an Analysis, which its session gives to one task at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, Concatenate

import numpy as np
from cachetools import LRUCache

from ..decomposition import Array, Model
from ..features.feature_set import FeatureSet
from ..options import Options
from ..profiling.selection import Selection
from ..scan.column_store import ColumnStore
from ..sources.dataset import Dataset
from .batches import Batch, BatchIterator
from .panel import PanelIndex
from .result import Analysis, Results, RowName, get_axis_numbers, is_plane_rotated
from .row_names import RowNames

# For each statistic. A map, its biplot and their downloads share one pass.
CACHED_VALUES = 3

type Statistic = Callable[[FittedData], Any]


@dataclass(frozen=True)
class _RotatedStatistic:
    statistic: Statistic
    is_on_plane: bool

    def __call__(self, data: FittedData) -> Any:
        return self.statistic(data.on_plane if self.is_on_plane else data.rotate_axes())


def on_plane(statistics: Iterable[Statistic]) -> list[Statistic]:
    """For `Results.on_plane`: computed on the rotated axes if `_x` or `_y` names one."""
    return [_RotatedStatistic(statistic, is_on_plane=True) for statistic in statistics]


def on_rotation(statistics: Iterable[Statistic]) -> list[Statistic]:
    """For `Results.rotated`: computed on the rotated axes, and only if there are any."""
    return [_RotatedStatistic(statistic, is_on_plane=False) for statistic in statistics]


@dataclass(frozen=True, eq=False)
class FittedData:
    analysis: Analysis
    options: Options  # as requested, with the display options that the fit ignores
    selection: Selection
    batches: BatchIterator
    cache: dict[Any, LRUCache] = field(default_factory=dict, repr=False)
    unrotated: FittedData | None = None  # set in the result of `rotate_axes`

    @property
    def dataset(self) -> Dataset:
        return self.selection.scan_result.dataset

    @property
    def column_store(self) -> ColumnStore:
        return self.batches.column_store

    @property
    def panel(self) -> PanelIndex | None:
        return self.batches.panel

    @property
    def row_names(self) -> RowNames:
        return RowNames(self.dataset, self.selection.naming)

    @property
    def model(self) -> Model:
        return self.analysis.model

    @property
    def components(self) -> int:
        return self.analysis.components

    @property
    def plane_axes(self) -> tuple[int, int]:
        return self.analysis.get_plane_axes(self.options)

    def with_options(self, **changes: Any) -> FittedData:
        """The same fit and cache under other display options."""
        return replace(self, options=replace(self.options, **changes))

    def flip_axes(self, axes: Iterable[int]) -> FittedData:
        """`axes` count from 0."""
        analysis, flips = self.analysis, {axis + 1 for axis in axes}
        flipped = replace(
            analysis,
            options=replace(
                analysis.options, flip=tuple(sorted(flips ^ set(analysis.options.flip)))
            ),
            pipeline=analysis.pipeline.flip_axes(axis - 1 for axis in flips),
        )
        return replace(self, analysis=flipped, cache={})

    def rotate_axes(self) -> FittedData:
        """The same rows with the rotated components as the model's axes."""
        analysis, cache = _build_rotated_fit(self)
        x, y = get_axis_numbers(self.options) if is_plane_rotated(self.options) else (1, 2)
        options = replace(self.options, x=x, y=y, rotate=None)
        return replace(self, analysis=analysis, options=options, cache=cache, unrotated=self)

    @property
    def on_plane(self) -> FittedData:
        """The data on the axes that `_x` and `_y` name."""
        self.analysis.get_plane_axes(self.options)  # validates them
        return self.rotate_axes() if is_plane_rotated(self.options) else self

    def compute_results(self, statistics: Iterable[Statistic]) -> Results:
        values, rotated_values = {}, {}
        for each in statistics:
            if not isinstance(each, _RotatedStatistic):
                values[each] = each(self)
            elif each.is_on_plane and not is_plane_rotated(self.options):
                values[each.statistic] = each.statistic(self)
            elif each.is_on_plane or self.analysis.options.rotate:
                rotated_values[each.statistic] = each(self)
        rotated = None
        if self.analysis.options.rotate:
            data = self.rotate_axes()
            rotated = Results(data.analysis, data.options, rotated_values)
        return Results(self.analysis, self.options, values, rotated)

    def standardise(self, batch: Batch) -> Array:
        standardised = self.model.standardise(batch.values)
        if batch.missing is not None:
            # A row with no value is exactly at the centre, not a rounding error away.
            standardised[batch.missing.all(axis=1)] = 0
        return standardised

    def iter_scores(self, fitted_only: bool = False) -> Iterator[tuple[Batch, Array, Array]]:
        """Each batch with its standardised values and its scores on the kept axes."""
        batches = self.batches
        for batch in batches.iter_fitted_batches() if fitted_only else batches.iter_batches():
            standardised = self.standardise(batch)
            yield batch, standardised, self.model.project(standardised, self.components)

    def read_column(self, batch: Batch, name: str) -> Array:
        """One numeric column as it would be analysed, but not imputed."""
        features = FeatureSet.from_specs([self.selection.get_spec(name)], self.options)
        return batch.select_own_rows(features.transform(batch.block)[:, 0])

    def fetch_row_names(self, rowids: Sequence[int] | Array) -> list[RowName]:
        return self.row_names.fetch_names(np.asarray(rowids, dtype=np.int64).tolist())


def cache_statistic[**P, T](
    compute: Callable[Concatenate[FittedData, P], T], *option_names: str
) -> Callable[Concatenate[FittedData, P], T]:
    """Keep a statistic with its fit, by its arguments and the display options that it reads."""

    @wraps(compute)
    def get_or_compute(data: FittedData, /, *arguments: P.args, **keywords: P.kwargs) -> T:
        cache = data.cache.setdefault(compute, LRUCache(CACHED_VALUES))
        key = (
            *(getattr(data.options, name) for name in option_names),
            *arguments,
            *keywords.items(),
        )
        if key not in cache:
            cache[key] = compute(data, *arguments, **keywords)
        return cache[key]

    return get_or_compute


@cache_statistic
def _build_rotated_fit(data: FittedData) -> tuple[Analysis, dict[Any, LRUCache]]:
    analysis = data.analysis
    pipeline = replace(analysis.pipeline, model=analysis.rotated_model)
    return replace(analysis, options=replace(analysis.options, rotate=None), pipeline=pipeline), {}


def cache_by_options[**P, T](
    *option_names: str,
) -> Callable[[Callable[Concatenate[FittedData, P], T]], Callable[Concatenate[FittedData, P], T]]:
    return lambda compute: cache_statistic(compute, *option_names)
