"""On a refresh, the saved decisions hold even if new rows have weakened their evidence."""

from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

from ...messages import ngettext
from ...parsing.number_format import NumberFormat
from ..decisions import Decision
from ..profile import Profile
from ..recorded_decisions import decode_decisions
from ..row_exclusions import RowExclusion

# Parallel tuples, which cannot be merged item by item.
SCALE_FIELDS = ("labels", "label_values", "levels")


def exclude_recorded_rows(profile: Profile) -> Iterator[Decision]:
    recorded, names = decode_decisions(profile.dataset.source.decisions), profile.sample.columns
    for reason, conditions in recorded.conditions.items():
        conditions = tuple(
            each
            for each in conditions
            if each.column in names and (each.within or each).column in names
        )
        if conditions:
            count = profile.count_rows(conditions)
            message = ngettext(
                "{count} row was left out, as in the saved analysis.",
                "{count} rows were left out, as in the saved analysis.",
                count,
            )
            yield Decision(row_exclusions=[RowExclusion(reason, count, message, conditions)])


def apply_recorded_formats(profile: Profile) -> Iterator[Decision]:
    """After the cell rules, so that what they find in new rows is kept too."""
    specs, names = [], {*profile.candidates, *profile.auxiliary_columns}
    for spec in decode_decisions(profile.dataset.source.decisions).specs:
        if spec.name in names:
            current = profile.specs.get(spec.name, spec).number_format
            specs.append(replace(spec, number_format=_merge_formats(spec.number_format, current)))
    yield Decision(specs=specs)


def _merge_formats(recorded: NumberFormat, current: NumberFormat) -> NumberFormat:
    merged: dict[str, Any] = {}
    for name in (each.name for each in fields(NumberFormat)):
        recorded_value, current_value = getattr(recorded, name), getattr(current, name)
        if isinstance(recorded_value, tuple) and name not in SCALE_FIELDS:
            # Longest first, as suffixes must be.
            merged[name] = tuple(
                sorted(dict.fromkeys(recorded_value + current_value), key=lambda x: -len(str(x)))
            )
        else:
            merged[name] = recorded_value or current_value
    return NumberFormat(**merged)
