"""What profiling decides, as frozen values that the layers above read."""

from dataclasses import dataclass, field
from typing import Any

from ..parsing.cell_parser import CellParser
from ..parsing.number_format import NumberFormat
from .levels import ActiveLevel, LevelPool


@dataclass(frozen=True)
class ColumnSpec:
    """How one column is read. `kind` selects its encoder in features/registry.py."""

    name: str
    kind: str
    number_format: NumberFormat = field(default_factory=NumberFormat)
    parser: CellParser[Any] | None = None  # if a cell holds several numbers
    pool: LevelPool | None = None
    levels: tuple[ActiveLevel, ...] = ()  # of a categorical column, after pooling

    @property
    def is_numeric(self) -> bool:
        """Whether the scan reads each cell as one number."""
        return self.parser is None and self.kind != "categorical"
