"""Categorical columns: one 0/1 indicator for each level, weighted as FAMD and MCA define."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any, Self

import numpy as np

from ..decomposition import Array, Moments
from ..decomposition.indicators import compute_indicator_moments, count_level_pairs
from ..errors import AcpError
from ..messages import _
from ..options import Options
from ..parsing.numbers import PADDING
from ..profiling.levels import ActiveLevel, get_level_key
from ..profiling.spec import ColumnSpec
from ..scan.column_store import Block, ColumnStore
from ..sqlite.syntax import format_literal
from .encoder import Encoder, FeatureSql, LevelFeature, NewRow

UNSEEN = -1  # the code of a level that no fitted row has
PADDING_SQL = f"char({', '.join(str(ord(character)) for character in PADDING)})"


@dataclass(frozen=True)
class CategoricalColumn:
    name: str
    levels: tuple[ActiveLevel, ...]

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        levels = (
            ActiveLevel(level["value"], (*level["keys"],), (*level["pooled"],), level["share"])
            for level in fields["levels"]
        )
        return cls(fields["name"], tuple(levels))

    @cached_property
    def codes_by_key(self) -> dict[str, int]:
        return {key: code for code, level in enumerate(self.levels) for key in level.keys}

    def get_code(self, cell: Any) -> int:
        return self.codes_by_key.get(get_level_key(cell), UNSEEN)

    def read_codes(self, block: Block) -> Array:
        return block.map_levels(self.name, self.get_code)

    @cached_property
    def indicators(self) -> Array:
        """Levels × codes. An unseen level takes the means, so it is zero once centred."""
        return np.column_stack([np.eye(len(self.levels)), [level.share for level in self.levels]])

    def transform_cell(self, row: NewRow, row_number: int) -> Array:
        context = {"row": row_number, "column": self.name}
        if self.name not in row:
            message = _("Row {row} has no value for column {column:q}.", **context)
            raise AcpError("bad_value", message)
        if isinstance(row[self.name], list | dict):
            message = _("Row {row} needs text, a number or null in column {column:q}.", **context)
            raise AcpError("bad_value", message)
        return self.indicators[:, self.get_code(row[self.name])]

    def to_sql(self, cell: str) -> Iterator[FeatureSql]:
        branches = " ".join(
            f"when {format_literal(value)} then {code}"
            for key, code in self.codes_by_key.items()
            for value in _list_stored_forms(key)
        )
        key_sql = f"iif(typeof({cell}) = 'text', trim({cell}, {PADDING_SQL}), ifnull({cell}, ''))"
        code_sql = f"case {key_sql} {branches} end"
        for code, level in enumerate(self.levels):
            value = f"ifnull({code_sql} = {code}, {format_literal(level.share)})"
            yield FeatureSql(value, level_code=code_sql)


def _list_stored_forms(key: str) -> list[str | int | float]:
    """The text, and the number if there is one, whose `get_level_key` is `key`."""
    for parse in (int, float):
        with suppress(ValueError):
            if get_level_key(number := parse(key)) == key and key != "nan":
                return [key, number]
    return [key]


@dataclass(frozen=True)
class CategoricalEncoder(Encoder):
    kind = "categorical"

    columns: tuple[CategoricalColumn, ...]

    @classmethod
    def from_specs(cls, specs: Sequence[ColumnSpec], options: Options) -> Self:
        if options.scale is False:
            message = _(
                "Categories can only be analysed with standardised columns. "
                "Set Scaling to Automatic, or leave the categories out."
            )
            raise AcpError("bad_option", message)
        return cls(tuple(CategoricalColumn(spec.name, spec.levels) for spec in specs))

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        return cls(tuple(map(CategoricalColumn.from_json, fields["columns"])))

    @classmethod
    def _from_features(cls, features: Sequence[LevelFeature]) -> Self:
        runs = groupby(features, attrgetter("column"))
        return cls(tuple(CategoricalColumn(n, tuple(f.level for f in run)) for n, run in runs))

    def to_options(self) -> dict[str, Any]:
        return {"categorical": self.column_names}

    @property
    def column_names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def feature_levels(self) -> list[LevelFeature]:
        return [LevelFeature(c.name, level) for c in self.columns for level in c.levels]

    @property
    def feature_names(self) -> list[str]:
        return [f"{column}={get_level_key(level.value)}" for column, level in self.feature_levels]

    def select_features(self, indices: Sequence[int]) -> Self:
        return self._from_features([self.feature_levels[index] for index in indices])

    def with_means(self, means: Array) -> Self:
        features = zip(self.feature_levels, means.tolist(), strict=True)
        return self._from_features(
            [LevelFeature(name, replace(level, share=mean)) for (name, level), mean in features]
        )

    def get_column_weights(self, means: Array) -> Array:
        """A level of share p is then (indicator − p) / √p."""
        return 1 - means

    def transform(self, block: Block) -> Array:
        features, start = np.empty((len(self.feature_levels), block.row_count)), 0
        for column in self.columns:
            end = start + len(column.levels)
            column.indicators.take(column.read_codes(block), 1, features[start:end], "wrap")
            start = end
        return features.T

    def transform_row(self, row: NewRow, row_number: int) -> Array:
        return np.concatenate([column.transform_cell(row, row_number) for column in self.columns])

    def to_sql(self, qualify_column: Callable[[str], str]) -> list[FeatureSql]:
        return [sql for c in self.columns for sql in c.to_sql(qualify_column(c.name))]

    def list_stored_cells(self, cells: NewRow, features: Array) -> list[Any]:
        return [cells[feature.column] for feature in self.feature_levels]

    def can_be_missing(self, column_store: ColumnStore) -> bool:
        return False  # a missing value is a level

    def find_incomplete_rows(self, features: Array) -> Array:
        return np.zeros(len(features), dtype=bool)

    def find_unseen_rows(self, features: Array) -> Array:
        return np.asarray(((features > 0) & (features < 1)).any(axis=1))

    def get_scanned_moments(self, column_store: ColumnStore) -> Moments:
        level_counts = [len(column.levels) for column in self.columns]
        pair_counts = np.zeros((sum(level_counts), sum(level_counts)))
        for block in column_store.iter_blocks():
            codes = [column.read_codes(block) for column in self.columns]
            pair_counts += count_level_pairs(codes, level_counts)
        return compute_indicator_moments(pair_counts, column_store.row_count)

    def get_bounds(self, column_store: ColumnStore) -> tuple[Array, Array]:
        return np.zeros(len(self.feature_levels)), np.ones(len(self.feature_levels))
