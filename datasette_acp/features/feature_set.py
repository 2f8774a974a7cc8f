"""Several encoders side by side, as one matrix of features."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any, Self

import numpy as np

from ..decomposition import Array, Moments
from ..options import Options
from ..profiling.spec import ColumnSpec
from ..scan.column_store import Block, ColumnStore
from .encoder import Encoder, FeatureSql, LevelFeature, NewRow
from .registry import ENCODERS


@dataclass(frozen=True)
class FeatureSet:
    encoders: tuple[Encoder, ...]

    @classmethod
    def from_specs(cls, specs: Sequence[ColumnSpec], options: Options) -> Self:
        runs = groupby(specs, attrgetter("kind"))
        return cls(tuple(ENCODERS[kind].from_specs(list(run), options) for kind, run in runs))

    @classmethod
    def from_json(cls, encoders: Sequence[dict[str, Any]]) -> Self:
        return cls(tuple(ENCODERS[fields["kind"]].from_json(fields) for fields in encoders))

    def to_json(self) -> list[dict[str, Any]]:
        return [encoder.to_json() for encoder in self.encoders]

    def to_options(self) -> dict[str, Any]:
        """The option values that select these columns again. Repeating options add up."""
        merged: dict[str, Any] = {"column": ()}
        for encoder in self.encoders:
            for name, value in encoder.to_options().items():
                merged[name] = merged[name] + value if name in merged else value
        return merged

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        return tuple(name for encoder in self.encoders for name in encoder.column_names)

    @cached_property
    def names(self) -> list[str]:
        return [name for encoder in self.encoders for name in encoder.feature_names]

    @cached_property
    def titles(self) -> list[str]:
        return [title for encoder in self.encoders for title in encoder.feature_titles]

    @property
    def is_scaled_by_default(self) -> bool:
        return all(encoder.is_scaled_by_default for encoder in self.encoders)

    @property
    def has_named_features(self) -> bool:
        return all(encoder.has_named_features for encoder in self.encoders)

    @cached_property
    def levels(self) -> dict[int, LevelFeature]:
        """The features that indicate a level, by index."""
        return {
            index: level
            for encoder, columns in zip(self.encoders, self._slices, strict=True)
            for index, level in enumerate(encoder.feature_levels, columns.start)
        }

    @cached_property
    def level_indices(self) -> dict[str, list[int]]:
        """Each categorical column's features."""
        runs = groupby(self.levels, lambda index: self.levels[index].column)
        return {name: list(indices) for name, indices in runs}

    @cached_property
    def numeric_indices(self) -> list[int]:
        return [index for index in range(len(self.names)) if index not in self.levels]

    @cached_property
    def variables(self) -> list[str]:
        """`names`, with a categorical column in place of its levels."""
        return list(self.column_names) if self.levels else self.names

    @property
    def method(self) -> str:
        return "pca" if not self.levels else "famd" if self.numeric_indices else "mca"

    @property
    def dimension_count(self) -> int:
        """A column's indicators sum to 1, so they span one dimension fewer than they number."""
        return len(self.names) - len(self.level_indices)

    def sum_by_column(self, matrix: Array) -> Array:
        """`matrix` has a row for each feature. Those of a categorical column become one."""
        starts = [*self.numeric_indices, *(indices[0] for indices in self.level_indices.values())]
        return np.add.reduceat(matrix, sorted(starts)) if self.levels else matrix

    def with_means(self, means: Array) -> Self:
        parts = self.split_features(means)
        return type(self)(tuple(encoder.with_means(part) for encoder, part in parts))

    def get_column_weights(self, means: Array) -> Array | None:
        """None if all are 1. An MCA also divides by the number of columns."""
        parts = self.split_features(means)
        weights = np.concatenate([encoder.get_column_weights(part) for encoder, part in parts])
        if self.method == "mca":
            weights /= len(self.column_names)
        return None if (weights == 1).all() else weights

    def find_unseen_rows(self, features: Array) -> Array:
        parts = self.split_features(features)
        return np.any([encoder.find_unseen_rows(part) for encoder, part in parts], axis=0)

    @cached_property
    def _slices(self) -> list[slice]:
        widths = [len(encoder.feature_names) for encoder in self.encoders]
        end_indices = np.cumsum(widths).tolist()
        return [slice(end - width, end) for width, end in zip(widths, end_indices, strict=True)]

    def split_features(self, features: Array) -> Iterator[tuple[Encoder, Array]]:
        """Each encoder with its part of the last dimension."""
        for encoder, columns in zip(self.encoders, self._slices, strict=True):
            yield encoder, features[..., columns]

    def select_features(self, mask: Array) -> Self:
        return type(self)(
            tuple(
                encoder.select_features(np.flatnonzero(selected).tolist())
                for encoder, selected in self.split_features(mask)
                if selected.any()
            )
        )

    def list_own_features(self, row: Array) -> list[int]:
        """For each of `variables`: its feature, or that of the row's level."""
        levels = [max(each, key=row.__getitem__) for each in self.level_indices.values()]
        return sorted([*self.numeric_indices, *levels])

    def transform(self, block: Block) -> Array:
        parts = [encoder.transform(block) for encoder in self.encoders]
        return parts[0] if len(parts) == 1 else np.vstack([part.T for part in parts]).T

    def transform_rows(self, rows: Sequence[NewRow]) -> Array:
        return np.array(
            [
                np.concatenate([encoder.transform_row(row, number) for encoder in self.encoders])
                for number, row in enumerate(rows, 1)
            ]
        )

    def to_sql(self, qualify_column: Callable[[str], str]) -> list[FeatureSql]:
        return [sql for encoder in self.encoders for sql in encoder.to_sql(qualify_column)]

    def list_stored_cells(self, cells: NewRow, features: Array) -> list[Any]:
        parts = self.split_features(features)
        return [cell for encoder, part in parts for cell in encoder.list_stored_cells(cells, part)]

    def get_scanned_moments(self, column_store: ColumnStore) -> Moments | None:
        """The scan has no cross-products between the features of two encoders."""
        first, *other_encoders = self.encoders
        return None if other_encoders else first.get_scanned_moments(column_store)

    def get_bounds(self, column_store: ColumnStore) -> Array | None:
        """Each feature's minimum, then each one's maximum, if the scan has them all."""
        parts = [encoder.get_bounds(column_store) for encoder in self.encoders]
        defined_parts = [np.array(part) for part in parts if part is not None]
        return np.hstack(defined_parts) if len(defined_parts) == len(parts) else None
