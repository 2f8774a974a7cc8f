"""A column of embeddings: one feature for each dimension."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..decomposition import Array, Moments
from ..errors import AcpError
from ..messages import _, ngettext
from ..options import Options
from ..parsing.vectors import decode_vector
from ..profiling.spec import ColumnSpec
from ..profiling.validation import SAFE_SIZES
from ..scan.column_store import Block, ColumnStore
from .encoder import DroppedRows, Encoder, FeatureSql, NewRow, make_not_expressible_error


@dataclass(frozen=True)
class VectorEncoder(Encoder):
    kind = "vector"
    is_scaled_by_default = False
    has_named_features = False
    drop_reason = "bad_vector"

    column: str
    length: int
    dimensions: tuple[int, ...] | None = None  # those analysed; None for all

    @classmethod
    def from_specs(cls, specs: Sequence[ColumnSpec], options: Options) -> Self:
        if options.missing != "drop":
            message = _("A vector is complete or absent, so _missing has no values to impute.")
            raise AcpError("bad_option", message)
        (spec,) = specs
        assert spec.parser is not None
        return cls(spec.name, spec.parser.width)

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        dimensions = fields["dimensions"]
        return cls(fields["column"], fields["length"], dimensions and tuple(dimensions))

    def to_options(self) -> dict[str, Any]:
        return {"vector": self.column}

    @property
    def column_names(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.column}[{index}]" for index in self.dimensions or range(self.length)]

    def select_features(self, indices: Sequence[int]) -> Self:
        dimensions = self.dimensions or range(self.length)
        return replace(self, dimensions=tuple(dimensions[index] for index in indices))

    def _select_dimensions(self, vectors: Array) -> Array:
        return vectors if self.dimensions is None else vectors[..., list(self.dimensions)]

    def transform(self, block: Block) -> Array:
        return self._select_dimensions(block.read_parsed(self.column))

    def transform_row(self, row: NewRow, row_number: int) -> Array:
        vector = decode_vector(row.get(self.column))
        if (
            vector is None
            or len(vector) != self.length
            or not (np.abs(vector, dtype=float) <= SAFE_SIZES[1]).all()
        ):
            message = _(
                "Row {row} needs a list of {length} numbers in column {column:q}.",
                row=row_number,
                length=self.length,
                column=self.column,
            )
            raise AcpError("bad_value", message)
        return self._select_dimensions(vector)

    def to_sql(self, qualify_column: Callable[[str], str]) -> list[FeatureSql]:
        raise make_not_expressible_error(_("plain SQL cannot read a vector"))

    def list_stored_cells(self, cells: NewRow, features: Array) -> list[Any]:
        return features.tolist()

    def can_be_missing(self, column_store: ColumnStore) -> bool:
        return True

    def find_incomplete_rows(self, features: Array) -> Array:
        return np.isnan(features[:, 0])  # the scan leaves a vector complete or all NaN

    def describe_dropped_rows(self, count: int, column_store: ColumnStore) -> DroppedRows:
        lengths = {
            str(length): row_count
            for length, row_count in column_store.parsed[self.column].length_counts.items()
            if length != self.length
        }
        message = ngettext(
            "{count} row has no vector of {length} numbers (of another length: {wrong}).",
            "{count} rows have no vector of {length} numbers (of another length: {wrong}).",
            count,
            length=self.length,
            wrong=sum(lengths.values()),
        )
        return DroppedRows(self.drop_reason, count, message, {"lengths": lengths})

    def get_scanned_moments(self, column_store: ColumnStore) -> Moments | None:
        moments: Moments | None = column_store.parsed[self.column].moments
        return moments.select(self.dimensions) if moments and self.dimensions else moments

    def get_bounds(self, column_store: ColumnStore) -> tuple[Array, Array] | None:
        summary = column_store.parsed[self.column]
        return self._select_dimensions(summary.minimum), self._select_dimensions(summary.maximum)
