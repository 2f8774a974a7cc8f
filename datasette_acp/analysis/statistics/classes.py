"""The categories and words that set classes of rows apart. Clusters and selections share this."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...decomposition import Array
from ...profiling.levels import get_level_key
from ...scan.column_store import Level
from ..batches import Batch
from ..data import FittedData
from .supplementary import fetch_level_labels
from .terms import SAMPLE_ROWS, compute_share_v_test, find_distinctive_terms, find_text_column
from .top_k import TopK, hash_rowids

SIGNIFICANT_V_TEST = 1.96


@dataclass(frozen=True)
class LevelShares:
    """One level of a category. Arrays run over the classes, and shares are percentages."""

    group: str
    group_title: str
    level: Level
    feature_index: int | None  # of an active level
    labels: dict[Any, str]  # a foreign key's, by value
    counts: Array
    shares: Array
    overall_share: float
    v_tests: Array


@dataclass(frozen=True)
class ClassTraits:
    levels: list[LevelShares]
    terms: list[list[str]]  # by class

    def list_overrepresented(self, code: int) -> list[LevelShares]:
        levels = [each for each in self.levels if each.v_tests[code] >= SIGNIFICANT_V_TEST]
        return sorted(levels, key=lambda each: -each.v_tests[code])


@dataclass(frozen=True)
class _MergedLevels:
    levels: list[Level]
    feature_indices: list[int | None]
    codes: Array  # an index into `levels`, by the column store's code


def _merge_levels(data: FittedData, name: str) -> _MergedLevels:
    """A column's stored levels, merged where the fit treats several as one."""
    features = data.analysis.features
    index_by_key = {
        key: index
        for index in features.level_indices.get(name, ())
        for key in features.levels[index].level.keys
    }
    levels: list[Level] = []
    indices: list[int | None] = []
    codes = []
    for level in data.column_store.get_levels(name) or ():
        index = index_by_key.get(get_level_key(level.value))
        if index is None or index not in indices:
            value = level.value if index is None else features.levels[index].level.value
            levels.append(Level(value, 0, ()))
            indices.append(index)
        codes.append(code := len(levels) - 1 if index is None else indices.index(index))
        merged = levels[code]
        levels[code] = replace(
            merged, count=merged.count + level.count, stored=merged.stored + level.stored
        )
    return _MergedLevels(levels, indices, np.array(codes, dtype=int))


class ClassTraitsBuilder:
    def __init__(self, data: FittedData, class_count: int) -> None:
        self._data, self._class_count = data, class_count
        names = [*data.analysis.features.level_indices, *data.analysis.groups]
        self._levels = {name: _merge_levels(data, name) for name in names}
        shapes = {name: (class_count, len(each.levels)) for name, each in self._levels.items()}
        self._counts = {name: np.zeros(shape, dtype=int) for name, shape in shapes.items()}
        self._weights = {name: np.zeros(shape) for name, shape in shapes.items()}
        has_text = find_text_column(data) is not None
        self._samples = [TopK(SAMPLE_ROWS) for _class in range(class_count if has_text else 0)]

    def add_batch(self, batch: Batch, codes: Array, weights: Array | None) -> None:
        for name, counts in self._counts.items():
            cells = codes * counts.shape[1] + self._levels[name].codes[batch.read_codes(name)]
            counts += np.bincount(cells, minlength=counts.size).reshape(counts.shape)
            self._weights[name] += np.bincount(cells, weights, counts.size).reshape(counts.shape)
        if self._samples:
            priority = hash_rowids(batch.rowids)
            for code, sample in enumerate(self._samples):
                sample.add_candidates(
                    np.where(codes == code, priority, -np.inf), rowid=batch.rowids
                )

    def build_traits(self) -> ClassTraits:
        levels = [shares for name in self._levels for shares in self._list_level_shares(name)]
        samples = [sample["rowid"] for sample in self._samples] or [np.empty(0)] * self._class_count
        return ClassTraits(levels, find_distinctive_terms(self._data, samples))

    def _list_level_shares(self, name: str) -> list[LevelShares]:
        counts, levels = self._counts[name], self._levels[name].levels
        # Weights are rescaled to sum to n: read as counts, they would inflate each test.
        weights = self._weights[name] * counts.sum() / self._weights[name].sum()
        sizes, overall_weights = weights.sum(axis=1, keepdims=True), weights.sum(axis=0)
        v_tests = compute_share_v_test(weights, overall_weights, sizes, counts.sum())
        shares = 100 * weights / np.where(sizes > 0, sizes, np.nan)
        labels = fetch_level_labels(
            self._data, name, self._data.column_store.get_levels(name) or []
        )
        return [
            LevelShares(
                group=name,
                group_title=self._data.analysis.get_title(name),
                level=levels[code],
                feature_index=self._levels[name].feature_indices[code],
                labels=labels,
                counts=counts[:, code],
                shares=shares[:, code],
                overall_share=100 * overall_weights[code] / counts.sum(),
                v_tests=v_tests[:, code],
            )
            for code in np.flatnonzero(overall_weights)
        ]
