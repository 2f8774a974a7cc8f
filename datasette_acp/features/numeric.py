"""Numeric columns: one feature each, after an optional logarithm."""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..decomposition import Array, Moments
from ..errors import AcpError
from ..messages import _, ngettext
from ..options import Options
from ..parsing.number_format import NumberFormat
from ..parsing.number_sql import build_number_sql
from ..profiling.spec import ColumnSpec
from ..profiling.validation import SAFE_SIZES
from ..scan.column_store import Block, ColumnStore
from .encoder import UNREADABLE_SQL, DroppedRows, Encoder, FeatureSql, NewRow

NAMED_MISSING_COLUMNS = 3


@dataclass(frozen=True)
class NumericColumn:
    name: str
    number_format: NumberFormat
    log: bool = False
    log1p: bool = False

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        number_format = NumberFormat(
            **{name: _to_tuples(value) for name, value in fields["number_format"].items()}
        )
        return cls(**{**fields, "number_format": number_format})

    @property
    def title(self) -> str:
        if self.log1p:
            return f"ln(1 + {self.name})"
        return f"ln({self.name})" if self.log else self.name

    def apply_log(self, values: Array) -> None:
        if self.log:
            np.log(values, out=values)
        elif self.log1p:
            np.log1p(values, out=values)

    def transform_cell(self, cell: Any, row_number: int) -> float:
        context = {"row": row_number, "column": self.name}
        if cell is None:
            raise AcpError(
                "bad_value", _("Row {row} has no value for column {column:q}.", **context)
            )
        # As text, true is not a number, and an integer too large for a float does not overflow.
        is_plain = isinstance(cell, str | float) or (type(cell) is int and abs(cell) < 2**63)
        text = cell if is_plain else json.dumps(cell)
        value = np.array(self.number_format.parse(text))
        if self.log and value <= 0:
            message = _(
                "Row {row} holds {value} in column {column:q}, and only numbers above zero have "
                "a logarithm.",
                value=float(value),
                **context,
            )
            raise AcpError("bad_value", message)
        with np.errstate(all="ignore"):  # ln(1 + x) of a number up to −1 is rejected below
            self.apply_log(value)
        if not abs(value) <= SAFE_SIZES[1]:
            message = _(
                "Row {row} holds {cell:q} in column {column:q}, which is not a usable number.",
                cell=str(text)[:40].encode(errors="replace").decode(),
                **context,
            )
            raise AcpError("bad_value", message)
        return float(value)

    def to_sql(self, cell: str) -> FeatureSql:
        value = build_number_sql(cell, self.number_format, UNREADABLE_SQL)
        if self.log or self.log1p:
            value = value if self.log else f"1 + {value}"
            # A number without a logarithm is not a missing value.
            value = f"coalesce(ln({value}), case when {value} <= 0 then {UNREADABLE_SQL} end)"
        return FeatureSql(value)


@dataclass(frozen=True)
class NumericEncoder(Encoder):
    kind = "numeric"

    columns: tuple[NumericColumn, ...]

    @classmethod
    def from_specs(cls, specs: Sequence[ColumnSpec], options: Options) -> Self:
        return cls(
            tuple(
                NumericColumn(
                    spec.name,
                    spec.number_format,
                    spec.name in options.log,
                    spec.name in options.log1p,
                )
                for spec in specs
            )
        )

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        return cls(tuple(map(NumericColumn.from_json, fields["columns"])))

    def to_options(self) -> dict[str, Any]:
        return {"column": self.column_names}

    @property
    def column_names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def feature_names(self) -> list[str]:
        return list(self.column_names)

    @property
    def feature_titles(self) -> list[str]:
        return [column.title for column in self.columns]

    @property
    def has_logs(self) -> bool:
        return any(column.log or column.log1p for column in self.columns)

    def select_features(self, indices: Sequence[int]) -> Self:
        return type(self)(tuple(self.columns[index] for index in indices))

    def transform(self, block: Block) -> Array:
        values = block.read_numbers(self.column_names)
        for index, column in enumerate(self.columns if self.has_logs else ()):
            column.apply_log(values[:, index])
        return values

    def transform_row(self, row: NewRow, row_number: int) -> Array:
        return np.array(
            [column.transform_cell(row.get(column.name), row_number) for column in self.columns]
        )

    def to_sql(self, qualify_column: Callable[[str], str]) -> list[FeatureSql]:
        return [column.to_sql(qualify_column(column.name)) for column in self.columns]

    def count_missing(self, column_store: ColumnStore) -> Counter[str]:
        statistics = column_store.statistics
        return +Counter({name: statistics[name].missing_count for name in self.column_names})

    def can_be_missing(self, column_store: ColumnStore) -> bool:
        return any(column_store.statistics[column.name].missing_count for column in self.columns)

    def describe_dropped_rows(self, count: int, column_store: ColumnStore) -> DroppedRows:
        missing = self.count_missing(column_store)
        message = ngettext(
            "{count} row has a missing value (in {columns:q}).",
            "{count} rows have a missing value (most often in {columns:q}).",
            count,
            columns=[name for name, _count in missing.most_common(NAMED_MISSING_COLUMNS)],
        )
        return DroppedRows(self.drop_reason, count, message, {"columns": dict(missing)})

    def get_scanned_moments(self, column_store: ColumnStore) -> Moments | None:
        if self.has_logs or self.can_be_missing(column_store) or not column_store.moments:
            return None
        return column_store.moments.select(
            [column_store.plan.number_indices[name] - 1 for name in self.column_names]
        )

    def get_bounds(self, column_store: ColumnStore) -> tuple[Array, Array] | None:
        if self.has_logs:
            return None
        statistics = [column_store.statistics[name] for name in self.column_names]
        low, high = np.array([(column.minimum, column.maximum) for column in statistics]).T
        return low, high


def _to_tuples(value: Any) -> Any:
    return tuple(map(_to_tuples, value)) if isinstance(value, list) else value
