"""What the scan needs of a column whose every cell holds several numbers."""

from collections.abc import Sequence
from typing import Any, Protocol, Self

from ..decomposition import Array
from ..messages import Message


class CellParser[Summary](Protocol):
    """A picklable value. The summaries of consecutive blocks merge with `+`."""

    @property
    def width(self) -> int:
        """The numbers in one cell."""

    @property
    def width_advice(self) -> Message:
        """What to do if `width` is past `max_columns`."""

    def parse_cells(self, cells: Sequence[Any], with_cross_products: bool) -> tuple[Array, Summary]:
        """Rows × `width`, with a row of NaN for each unusable cell."""

    def revise_for_summary(self, summary: Summary) -> Self:
        """The parser that the whole column calls for. If it differs, the scan is repeated."""
