"""A table of a report page, described as columns for one template macro to draw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..decomposition import Array
from ..figures.frame import choose_number_format, format_axis_name
from ..messages import Message, _

MAX_ROWS = 60
MAX_AXES = 8
MAX_NAMES = 4


@dataclass(frozen=True)
class Column:
    title: Message | str
    values: Sequence[Any] | Array
    spec: str | None = None  # a number format; None for text
    bold_from: float = np.inf
    links: Sequence[str | None] | None = None
    bars: bool = False  # whether values, from −1 to 1, are also drawn as bars
    signs: Sequence[float] | Array | None = None  # marks values as high (1) or low (−1)
    faded_below: float = 0


@dataclass(frozen=True)
class Table:
    """The first column names the rows."""

    caption: Message
    columns: list[Column]
    note: Message | None = None

    @property
    def length(self) -> int:
        return len(self.columns[0].values)

    def select_rows(self, rows: Sequence[int]) -> Table:
        columns = [
            replace(
                c,
                values=[c.values[r] for r in rows],
                signs=None if c.signs is None else [c.signs[r] for r in rows],
                links=c.links and [c.links[r] for r in rows],
            )
            for c in self.columns
        ]
        return replace(self, columns=columns)

    def truncate_rows(self, importance: Array, is_in_json: bool = True) -> Table:
        """At most MAX_ROWS rows, the most important, in their present order."""
        if self.length <= MAX_ROWS:
            return self
        rows = np.sort(np.argsort(-importance, kind="stable")[:MAX_ROWS])
        counts = {"shown": MAX_ROWS, "count": self.length}
        note = (
            _("The {shown} that matter most, of {count}. The JSON has them all.", **counts)
            if is_in_json
            else _("The {shown} that matter most, of {count}.", **counts)
        )
        return replace(self.select_rows(rows.tolist()), note=join_sentences(note, self.note))


def make_aligned_column(
    title: Message | str,
    values: Sequence[float] | Array,
    digits: int = 3,
    bold_from: float = np.inf,
) -> Column:
    """Numbers with the same decimals, enough to give the largest these significant digits."""
    sizes = np.abs(np.asarray(values, dtype=float))
    sizes = sizes[sizes > 0]
    step = sizes.max() / 10 ** (digits - 1) if len(sizes) else 1
    # Sizes that span more than the digits would print as a column of zeros.
    fixed = 1e-6 <= step < 1e6 and (not len(sizes) or np.median(sizes) >= step)
    return Column(title, values, choose_number_format(step) if fixed else f".{digits}g", bold_from)


def make_axis_columns(matrix: Array, spec: str = ".2f", bold_from: float = np.inf) -> list[Column]:
    """One column for each of the first axes of a rows × axes matrix."""
    return [
        Column(format_axis_name(axis), values, spec, bold_from)
        for axis, values in enumerate(matrix.T[:MAX_AXES])
    ]


def describe_hidden_axes(axis_count: int, shown_count: int = MAX_AXES) -> Message | None:
    message = _(
        "Only the first {shown} of {count} axes are shown.", shown=shown_count, count=axis_count
    )
    return message if axis_count > shown_count else None


def join_sentences(first: Message, *others: Message | None) -> Message:
    for other in filter(None, others):
        first = Message("{first} {second}", {"first": first, "second": other})
    return first


def truncate_names(names: Sequence[str]) -> list[Message]:
    """The first names, quoted, and a count of the others."""
    return truncate_list([_("{name:q}", name=name) for name in names])


def truncate_list(items: list[Message]) -> list[Message]:
    if len(items) <= MAX_NAMES + 1:
        return items
    return [*items[:MAX_NAMES], _("{count} others", count=len(items) - MAX_NAMES)]


def make_axis_name_column(count: int) -> Column:
    return Column(_("Axis"), [format_axis_name(axis) for axis in range(count)])
