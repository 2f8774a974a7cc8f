"""How many matching rows were fitted, projected or dropped, and why."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from ..features.encoder import DroppedRows
from ..features.feature_set import FeatureSet
from ..messages import Message, ngettext
from ..profiling.selection import Selection


@dataclass(frozen=True)
class RowCounts:
    used: int
    supplementary: int
    imputed: int
    dropped: list[DroppedRows]

    @property
    def scored(self) -> int:
        return self.used + self.supplementary

    @property
    def matched(self) -> int:
        return self.scored + sum(item.count for item in self.dropped)


def list_dropped_rows(
    selection: Selection, features: FeatureSet, dropped: Counter[str]
) -> list[DroppedRows]:
    """`dropped` counts, by reason, the rows that were read but could not be fitted."""
    column_store = selection.scan_result.column_store
    counts = column_store.non_data_counts + dropped
    messages = {
        "blank": ngettext("{count} row is blank.", "{count} rows are blank.", counts["blank"]),
        "header": ngettext(
            "{count} row repeats the header.", "{count} rows repeat the header.", counts["header"]
        ),
        "no_values": ngettext(
            "{count} row has no value in any analysed column and was left out.",
            "{count} rows have no value in any analysed column and were left out.",
            counts["no_values"],
        ),
        "no_weight": ngettext(
            "{count} row has no weight.", "{count} rows have no weight.", counts["no_weight"]
        ),
    }
    items = [DroppedRows(x.reason, x.count, x.message) for x in selection.row_exclusions]
    items += [DroppedRows(reason, counts[reason], message) for reason, message in messages.items()]
    # Encoders that share a reason are described once, by the first.
    for encoder in features.encoders:
        if encoder.can_be_missing(column_store):
            count = counts.pop(encoder.drop_reason, 0)
            items.append(encoder.describe_dropped_rows(count, column_store))
    return _merge_by_reason(item for item in items if item.count)


def _merge_by_reason(items: Iterable[DroppedRows]) -> list[DroppedRows]:
    merged: dict[str, DroppedRows] = {}
    for item in items:
        if first := merged.get(item.reason):
            message = Message("{first} {second}", {"first": first.message, "second": item.message})
            item = replace(first, count=first.count + item.count, message=message)
        merged[item.reason] = item
    return list(merged.values())
