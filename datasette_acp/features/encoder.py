"""What every encoder provides. The fit, new rows and the SQL formula all go through it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ..decomposition import Array, Moments
from ..errors import AcpError
from ..messages import Message, _
from ..options import Options
from ..profiling.levels import ActiveLevel
from ..profiling.spec import ColumnSpec
from ..scan.column_store import Block, ColumnStore

UNREADABLE_SQL = "9e999"  # infinity, which gives its row NULL scores

type NewRow = Mapping[str, Any]  # cells by column name


@dataclass(frozen=True)
class DroppedRows:
    reason: str
    count: int
    message: Message
    details: dict[str, Any] = field(default_factory=dict)


class FeatureSql(NamedTuple):
    value: str  # NULL where the feature is missing, UNREADABLE_SQL where SQL cannot parse it
    # For an indicator: the index of the row's level among its column's, NULL if unseen.
    level_code: str | None = None


class LevelFeature(NamedTuple):
    column: str
    level: ActiveLevel


@dataclass(frozen=True)
class Encoder(ABC):
    """Turns consecutive columns of one kind into features. Its fields serialise to JSON."""

    kind: ClassVar[str]
    is_scaled_by_default: ClassVar[bool] = True
    # False when a feature's name means nothing to a reader, so axes are described by their rows.
    has_named_features: ClassVar[bool] = True
    drop_reason: ClassVar[str] = "missing"

    @classmethod
    @abstractmethod
    def from_specs(cls, specs: Sequence[ColumnSpec], options: Options) -> Self: ...

    @classmethod
    @abstractmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self: ...

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **asdict(self)}

    @abstractmethod
    def to_options(self) -> dict[str, Any]:
        """The option values that select these columns again."""

    @property
    @abstractmethod
    def column_names(self) -> tuple[str, ...]: ...

    @property
    @abstractmethod
    def feature_names(self) -> list[str]: ...

    @property
    def feature_titles(self) -> list[str]:
        """The names as a report shows them."""
        return self.feature_names

    @property
    def feature_levels(self) -> list[LevelFeature]:
        """The level that each feature indicates. Empty if the features are measurements."""
        return []

    @abstractmethod
    def select_features(self, indices: Sequence[int]) -> Self: ...

    def with_means(self, means: Array) -> Self:
        """The encoder once the fit has found its features' means."""
        return self

    def get_column_weights(self, means: Array) -> Array:
        """What each feature's variance is multiplied by, after scaling."""
        return np.ones(len(means))

    @abstractmethod
    def transform(self, block: Block) -> Array:
        """Rows × features, NaN where missing. The caller may overwrite it."""

    @abstractmethod
    def transform_row(self, row: NewRow, row_number: int) -> Array:
        """The features of a row that is not in the table. Raises `bad_value`."""

    @abstractmethod
    def to_sql(self, qualify_column: Callable[[str], str]) -> list[FeatureSql]:
        """`transform` as one expression a feature. Raises `not_expressible`."""

    def list_stored_cells(self, cells: NewRow, features: Array) -> list[Any]:
        """What a row's page shows as the stored form of each feature."""
        return [cells[name] for name in self.column_names]

    @abstractmethod
    def can_be_missing(self, column_store: ColumnStore) -> bool: ...

    def find_incomplete_rows(self, features: Array) -> Array:
        return np.asarray(np.isnan(features).any(axis=1))

    def find_unseen_rows(self, features: Array) -> Array:
        """The rows with a value absent from the fitted rows, and that counts as the mean."""
        return np.zeros(len(features), dtype=bool)

    def describe_dropped_rows(self, count: int, column_store: ColumnStore) -> DroppedRows:
        """Needed only where `can_be_missing` may be true."""
        raise NotImplementedError

    def get_scanned_moments(self, column_store: ColumnStore) -> Moments | None:
        """The complete rows' moments if the scan has them, which saves a pass."""
        return None

    def get_bounds(self, column_store: ColumnStore) -> tuple[Array, Array] | None:
        """Each feature's minimum and maximum if the scan has them, which saves a pass."""
        return None


def make_not_expressible_error(reason: Message) -> AcpError:
    return AcpError(
        "not_expressible",
        _(
            "These scores cannot be written as an SQL formula: {reason}. "
            "Save them as a table, or download them, instead.",
            reason=reason,
        ),
    )
