"""Numbers that represent a missing value, such as -9999 or 99."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ....messages import ngettext
from ...decisions import Adjustment, Decision, make_adjustment_id
from ...profile import Profile
from .evidence import describe_columns
from .isolation import Candidate, ColumnExtremes, Isolation, find_extremes

MIN_SUPPORTING_COLUMNS = 2
MIN_SINGLE_COLUMNS = 3  # that establish a value which occurs once in each


def mask_sentinels(profile: Profile) -> Iterator[Decision]:
    scan_result = profile.scan_result
    store = scan_result.column_store
    names = [
        name
        for name in scan_result.marks
        if name in profile.sample.columns and not store.plan.get_format(name).labels_only
    ]
    sentinels = select_sentinels(
        {name: find_extremes(store, store.statistics[name]) for name in names}
    )
    used_columns = dict.fromkeys([*profile.numeric_columns, *profile.auxiliary_columns])
    for value, all_counts in sorted(sentinels.items()):
        counts = {name: count for name, count in all_counts.items() if name in used_columns}
        if not counts:
            continue
        specs = []
        for name in counts:
            spec = profile.get_requested_spec(name)
            values = (*spec.number_format.sentinels, value)
            specs.append(replace(spec, number_format=replace(spec.number_format, sentinels=values)))
        yield Decision(_make_adjustment(value, counts), specs)


def _make_adjustment(value: float, counts: Mapping[str, int]) -> Adjustment:
    text, cell_count = format(value, ".15g"), sum(counts.values())
    message = ngettext(
        "{value} is read as a code for a missing value in {count} cell of {columns}.",
        "{value} is read as a code for a missing value in {count} cells of {columns}.",
        cell_count,
        value=text.replace("-", "−"),
        columns=describe_columns(list(counts)),
    )
    adjustment_id = make_adjustment_id("sentinel", text.replace("-", "minus"))
    return Adjustment(adjustment_id, "sentinel", tuple(counts), cell_count, message)


def select_sentinels(columns: Mapping[str, ColumnExtremes]) -> dict[float, dict[str, int]]:
    """For each value that the table establishes, its count in each column where it is isolated."""
    confirmed_values, column_counts = set(), Counter[float]()
    for column in columns.values():
        for candidate in column.candidates:
            if _is_conclusive(candidate, column, list(columns.values())):
                column_counts[candidate.value] += 1
                if candidate.count > 1 or column_counts[candidate.value] >= MIN_SINGLE_COLUMNS:
                    confirmed_values.add(candidate.value)
    sentinels: dict[float, dict[str, int]] = {}
    for name, column in columns.items():
        signs = {each.value > 0 for each in column.candidates if each.value in confirmed_values}
        for candidate in column.candidates:
            # A 98 that occurs once counts beside an established 99.
            if candidate.value in confirmed_values or (
                candidate.isolation >= Isolation.STRONG and (candidate.value > 0) in signs
            ):
                sentinels.setdefault(candidate.value, {})[name] = candidate.count
    return sentinels


def _is_conclusive(
    candidate: Candidate, column: ColumnExtremes, columns: Sequence[ColumnExtremes]
) -> bool:
    if candidate.isolation is Isolation.OUTSIDE_SCALE:
        # The other questions of a battery show where its scale ends.
        near_end, far_end = (1, 0) if candidate.value > 0 else (0, 1)
        overshoots = [
            (other.bounds[near_end] - column.bounds[near_end]) * candidate.value
            for other in columns
            if other is not column
            and other.is_integer
            and other.bounds[far_end] == column.bounds[far_end]
        ]
        supporting = overshoots.count(0)
        return supporting >= MIN_SUPPORTING_COLUMNS and supporting > 3 * sum(
            overshoot > 0 for overshoot in overshoots
        )
    return candidate.isolation is Isolation.FAR or (
        candidate.isolation is Isolation.STRONG and candidate.count > 1
    )
