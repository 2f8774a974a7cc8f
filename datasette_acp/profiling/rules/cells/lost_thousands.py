"""Beside decimal commas, 1.631 meant 1631, but importers store it as a fraction."""

from collections.abc import Iterator

import numpy as np

from ....messages import _, ngettext
from ....parsing.decimal_marks import COMMA, infer_own_mark
from ....scan.column_store import ColumnStatistics, ColumnStore
from ...decisions import Adjustment, Decision
from ...profile import Profile
from ...validation import AnalysisWarning, ExcludedColumn
from .evidence import describe_columns

KIND = "lost_thousands"


def exclude_lost_thousands(profile: Profile) -> Iterator[Decision]:
    """A column requested by name is analysed, with a warning."""
    statistics, store = profile.statistics, profile.scan_result.column_store
    comma_columns = [
        name
        for name in profile.scan_result.marks
        if infer_own_mark(statistics[name].formats) == COMMA
    ]
    if not comma_columns:
        return
    examples = {
        name: example
        for name in profile.numeric_columns
        if (example := _find_grouped_example(store, statistics[name]))
    }
    if not examples:
        return
    stored = format(next(iter(examples.values())), ".3f")
    cause = _(
        "{other:q} has decimal commas, so {stored} in {columns} probably meant {meant}. Import "
        "the file again as text, for example with sqlite-utils insert --no-detect-types.",
        other=comma_columns[0],
        stored=stored,
        meant=stored.replace(".", ""),
        columns=describe_columns(list(examples)),
    )
    if profile.is_explicit:
        yield Decision(warning=AnalysisWarning(KIND, cause))
        return
    message = ngettext(
        "{count} column is left out: {cause}",
        "{count} columns are left out: {cause}",
        len(examples),
        cause=cause,
    )
    reason = _("its thousands separators were imported as decimal points: import the file as text")
    yield Decision(
        Adjustment(KIND, KIND, tuple(examples), len(examples), message),
        excluded=[ExcludedColumn(name, KIND, reason) for name in examples],
    )


def _find_grouped_example(store: ColumnStore, column: ColumnStatistics) -> float | None:
    """A value with three decimals, if none has more, and none follows a lone zero."""
    if column.is_integer or column.formats.depends_on_mark or not column.is_within(-1000, 1000):
        return None
    example = None
    for block in store.iter_blocks():
        values = block.read_numbers([column.name])
        values = values[np.abs(values) > 0]
        if ((np.abs(values) < 1) | (values.round(3) != values)).any():
            return None
        example = example or next(iter(values[values.round(2) != values].tolist()), None)
    return example
