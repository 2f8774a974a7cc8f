"""The messages about a pivot that was applied or is offered."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...errors import AcpError, Remedy
from ...messages import Message, _
from ...sources.reshaping.pivot import Pivot, PivotDataset
from ..decisions import Adjustment
from ..validation import AnalysisWarning
from .long_format import InferredPivot

PIVOT_KIND = "pivot"
MAX_ALTERNATIVES = 5
# These name the long table's columns or rows, which a pivot replaces.
RESET_OPTIONS = ("column", "exclude", "group", "log", "weight", "sup_column", "sup_row", "color")


def to_pivot_options(pivot: Pivot) -> dict[str, Any]:
    return {
        "pivot_index": pivot.index,
        "pivot_column": pivot.column,
        "pivot_value": pivot.value,
        "pivot_aggregate": pivot.aggregate,
    }


def _make_remedy(label: Message, guess: InferredPivot, value: str, reset: Sequence[str]) -> Remedy:
    options = to_pivot_options(Pivot(guess.index, guess.column, value, guess.aggregate))
    return Remedy(label, replace=dict.fromkeys(reset) | options)


def make_pivot_adjustment(guess: InferredPivot, dataset: PivotDataset) -> Adjustment:
    value, *other_values = guess.values
    fields = {
        "index": guess.index,
        "column": guess.column,
        "value": value,
        "rows": dataset.max_row_count,
        "columns": len(dataset.variables),
    }
    if guess.has_year_columns:
        message = _(
            "Rows hold different indicators, so the table was pivoted on {value:q}, the latest "
            "well-filled year: {rows} rows ({index:q}) by {columns} variables ({column:q}).",
            **fields,
        )
    else:
        message = _(
            "The table has one measurement per row, so {value:q} was pivoted: "
            "{rows} rows ({index:q}) by {columns} variables ({column:q}).",
            **fields,
        )
    remedies = tuple(
        _make_remedy(_("Use {value}", value=other), guess, other, ())
        for other in sorted(other_values, reverse=True)[:MAX_ALTERNATIVES]
    )
    columns = (guess.column, value)
    return Adjustment(PIVOT_KIND, PIVOT_KIND, columns, dataset.source_row_count, message, remedies)


def make_pivot_offer(guess: InferredPivot) -> AnalysisWarning:
    index = tuple(name for name in guess.index if name != guess.unit_column)
    message = _(
        "This looks like a long table. A pivot would give one row for each {index:q}, and one "
        "variable for each {column:q}.",
        index=index,
        column=guess.column,
    )
    if guess.unit_column is None:
        remedies = [_make_offer_remedy(guess, value) for value in guess.values]
    else:
        message = _(
            "{offer} Choose one value of {unit:q}, so that units are not mixed.",
            offer=message,
            unit=guess.unit_column,
        )
        remedy = _make_offer_remedy(replace(guess, index=index), guess.values[0])
        remedies = [
            replace(
                remedy,
                label=_("{action} for {unit:q}", action=remedy.label, unit=unit),
                filters={guess.unit_column: unit},
            )
            for unit in guess.units
        ]
    return AnalysisWarning("long_format", message, remedies=tuple(remedies[:MAX_ALTERNATIVES]))


def make_offer_error(offer: AnalysisWarning) -> AcpError:
    message = _("A PCA needs at least two numeric columns that vary. {offer}", offer=offer.message)
    return AcpError("too_few_columns", message, remedies=offer.remedies)


def _make_offer_remedy(guess: InferredPivot, value: str) -> Remedy:
    if guess.aggregate:
        label = _("Pivot the mean of {value:q}", value=value)
    else:
        label = _("Pivot {value:q}", value=value)
    return _make_remedy(label, guess, value, (*RESET_OPTIONS, "row_label"))
