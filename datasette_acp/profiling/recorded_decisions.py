"""The decisions that a save records, as JSON, so that a refresh reads the table the same way."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from ..parsing.number_format import NumberFormat
from .row_exclusions import RowCondition, RowExclusion
from .spec import ColumnSpec

# Each scan determines these again.
STORAGE_FIELDS = ("comma", "decorated", "has_non_ascii_digits", "has_text", "has_numeric_affinity")


@dataclass(frozen=True)
class RecordedDecisions:
    specs: tuple[ColumnSpec, ...] = ()
    conditions: Mapping[str, tuple[RowCondition, ...]] = field(default_factory=dict)  # by reason


def encode_decisions(
    specs: Iterable[ColumnSpec], row_exclusions: Iterable[RowExclusion]
) -> dict[str, Any]:
    rows: dict[str, list[Any]] = {}
    for exclusion in row_exclusions:
        # Any other kind of condition follows from the columns, which the options record.
        for condition in exclusion.conditions:
            if isinstance(condition, RowCondition):
                rows.setdefault(exclusion.reason, []).append(_encode_condition(condition))
    columns = {
        spec.name: {"kind": spec.kind, "format": changes}
        for spec in specs
        if spec.is_numeric and (changes := _encode_format(spec.number_format))
    }
    return {"columns": columns, "rows": rows}


def decode_decisions(text: str | None) -> RecordedDecisions:
    """Any writer may edit the record, so one that is malformed counts as empty."""
    try:
        document = json.loads(text or "")
        specs = tuple(
            ColumnSpec(name, str(column["kind"]), _decode_format(column["format"]))
            for name, column in document["columns"].items()
        )
        rows = document["rows"]
        return RecordedDecisions(specs, {r: tuple(map(_decode_condition, rows[r])) for r in rows})
    except ValueError, TypeError, KeyError, AttributeError:
        return RecordedDecisions()


def _encode_format(number_format: NumberFormat) -> dict[str, Any]:
    return {
        each.name: value
        for each in fields(NumberFormat)
        if each.name not in STORAGE_FIELDS
        and (value := getattr(number_format, each.name)) != each.default
    }


def _decode_format(changes: Mapping[str, Any]) -> NumberFormat:
    default = NumberFormat()
    number_format = NumberFormat(**{n: type(getattr(default, n))(v) for n, v in changes.items()})
    hash(number_format)  # raises TypeError for a nested list or object
    return number_format


def _encode_condition(condition: RowCondition) -> dict[str, Any]:
    return {
        "column": condition.column,
        "values": [{"hex": v.hex()} if isinstance(v, bytes) else v for v in condition.values],
        "negated": condition.is_negated,
        "within": condition.within and _encode_condition(condition.within),
    }


def _decode_condition(document: Mapping[str, Any]) -> RowCondition:
    values = tuple(
        value if isinstance(value, str | int | float | None) else bytes.fromhex(value["hex"])
        for value in document["values"]
    )
    within = _decode_condition(document["within"]) if document["within"] else None
    return RowCondition(str(document["column"]), values, bool(document["negated"]), within)
