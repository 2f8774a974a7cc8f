"""Choosing each column's NumberFormat with an ordered registry of detectors.

The detectors run twice: on the sample, so that one scan is usually enough, and then on the
statistics of every row, which decide.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ....messages import Message, ngettext
from ....options.values import parse_ordinal
from ....parsing.notations import Notation
from ....parsing.number_format import NumberFormat, normalize_label
from ....parsing.numbers import MAX_EXAMPLES, parse_with_both_marks
from ...decisions import Adjustment, Decision
from ...profile import Profile
from ...roles import has_too_many_unreadable
from ...spec import ColumnSpec
from . import markers, notations, ordinal
from .evidence import ColumnEvidence, Proposal, count_cells, describe_columns


@dataclass(frozen=True, eq=False)
class Detector:
    kind: str  # also the id of its adjustment
    detect: Callable[[ColumnEvidence], Proposal | None]
    # Its fields are count, columns, and cell and value or else cells, which are examples.
    message: Message


DETECTORS = (
    Detector(
        "ordinal",
        ordinal.detect_ordinal_answers,
        ngettext(
            "{count} answer in {columns} is scored by its place on a scale: {cell:q} is {value}.",
            "{count} answers in {columns} are scored by their place on a scale: "
            "{cell:q} is {value}.",
            0,
        ),
    ),
    Detector(
        "flags",
        notations.detect_flags,
        ngettext(
            "A flag or footnote is ignored in {count} cell of {columns}: {cell:q} is {value}.",
            "Flags and footnotes are ignored in {count} cells of {columns}: {cell:q} is {value}.",
            0,
        ),
    ),
    Detector(
        "units",
        notations.detect_unit,
        ngettext(
            "The unit is dropped from {count} cell of {columns}: {cell:q} is {value}.",
            "The unit is dropped from {count} cells of {columns}: {cell:q} is {value}.",
            0,
        ),
    ),
    Detector(
        "detection_limits",
        notations.detect_detection_limits,
        ngettext(
            "{count} cell of {columns} is below a detection limit: {cell:q} is read as {value}.",
            "{count} cells of {columns} are below a detection limit: {cell:q} is read as {value}.",
            0,
        ),
    ),
    Detector(
        "durations",
        notations.detect_durations,
        ngettext(
            "{count} duration in {columns} is read in seconds: {cell:q} is {value}.",
            "{count} durations in {columns} are read in seconds: {cell:q} is {value}.",
            0,
        ),
    ),
    Detector(
        "trailing_minus",
        notations.detect_trailing_minus,
        ngettext(
            "{count} cell of {columns} ends with its minus sign: {cell:q} is {value}.",
            "{count} cells of {columns} end with their minus sign: {cell:q} is {value}.",
            0,
        ),
    ),
    Detector(
        "missing_markers",
        markers.detect_missing_markers,
        ngettext(
            "{count} cell of {columns} is read as missing: it holds {cells:q}.",
            "{count} cells of {columns} are read as missing: they hold {cells:q}.",
            0,
        ),
    ),
)


def infer_number_formats(profile: Profile) -> Iterator[Decision]:
    """From an earlier scan if there is one, so that another option needs no new scan."""
    profile.dataset.schema.require_columns(
        [parse_ordinal(text)[0] for text in profile.options.ordinal]
    )
    store, sample, specs = profile.reader.column_store, profile.sample, []
    for name in _list_columns(profile):
        base = _get_requested_format(profile, name)
        evidence = ColumnEvidence.from_sample(name, sample, base.na_values)
        number_format, proposals = _choose_format(profile, evidence, base)
        if name in sample.non_numeric and not (proposals or base.labels_only):
            continue
        if store and name in store.statistics and not base.labels_only:
            evidence = ColumnEvidence.from_statistics(
                store.statistics[name], sample, base.na_values
            )
            number_format = _choose_format(profile, evidence, base)[0]
        if number_format != NumberFormat() or name in sample.non_numeric:
            specs.append(ColumnSpec(name, "numeric", number_format))
    yield Decision(specs=specs)


def choose_number_formats(profile: Profile) -> Iterator[Decision]:
    scan_result, specs = profile.scan_result, []
    statistics = scan_result.unmasked_store.statistics
    accepted: dict[Detector, dict[str, tuple[Proposal, NumberFormat]]] = {d: {} for d in DETECTORS}
    for name in filter(scan_result.number_columns.__contains__, _list_columns(profile)):
        base = _get_requested_format(profile, name)
        evidence = ColumnEvidence.from_statistics(statistics[name], profile.sample, base.na_values)
        number_format, proposals = _choose_format(profile, evidence, base)
        if number_format != profile.get_requested_spec(name).number_format:
            specs.append(ColumnSpec(name, "numeric", number_format))
        for detector, proposal in proposals.items():
            accepted[detector][name] = proposal, number_format
    yield Decision(specs=specs)
    for detector, columns in accepted.items():
        if columns:
            yield Decision(_make_adjustment(detector, columns))


def explain_text_columns(profile: Profile) -> Iterator[Decision]:
    """Gives mixed units and times of day their own reason for not being numeric."""
    unscanned = profile.sample.non_numeric - profile.specs.keys() - profile.requested_roles.keys()
    evidence = [ColumnEvidence.from_sample(name, profile.sample) for name in unscanned] + [
        ColumnEvidence.from_statistics(profile.statistics[name], profile.sample)
        for name in profile.list_excluded("not_numeric")
        if name in profile.scan_result.number_columns
    ]
    yield Decision(excluded=list(filter(None, map(notations.explain_text_column, evidence))))


def _list_columns(profile: Profile) -> list[str]:
    """The columns that would be read as numbers, if their cells allowed it."""
    names = profile.candidates
    if not profile.is_explicit:
        schema = profile.dataset.schema
        reserved = {*profile.requested_roles, *schema.primary_key, schema.view_id}
        names = [name for name in schema.columns if name not in reserved]
    return [
        name
        for name in dict.fromkeys([*names, *profile.auxiliary_columns])
        if profile.get_requested_spec(name).is_numeric
    ]


def _get_requested_format(profile: Profile, name: str) -> NumberFormat:
    """The format that _na_value and _ordinal specify for a column."""
    na_values, sentinels = [], []
    for text in profile.options.na_value:
        point, comma = parse_with_both_marks(text)
        if (number := comma if point is None else point) is None:
            na_values.append(normalize_label(text))
        else:
            sentinels.append(number)
    for text in reversed(profile.options.ordinal):
        column, levels = parse_ordinal(text)
        if column == name:
            return NumberFormat(na_values=tuple(na_values), **ordinal.get_declared_fields(levels))
    return NumberFormat(sentinels=tuple(sentinels), na_values=tuple(na_values))


def _choose_format(
    profile: Profile, column: ColumnEvidence, base: NumberFormat
) -> tuple[NumberFormat, dict[Detector, Proposal]]:
    """`base` with the detectors' proposals, if they make the column numeric."""
    if base.labels_only or not column.patterns:
        return base, {}
    number_format, proposals = base, {}
    for detector in DETECTORS:
        proposal = None if profile.is_disabled(detector.kind) else detector.detect(column)
        if proposal and proposal.patterns:
            proposals[detector] = proposal
            number_format = _merge_fields(number_format, proposal.fields)
            if number_format.labels_only:
                return replace(number_format, sentinels=()), proposals
            column = _remove_read_words(column, proposal)
    unreadable = sum(
        count.cell_count
        for count in column.patterns.values()
        if number_format.parse_with_both_marks(count.example) == (None, None)
        and normalize_label(count.example) not in number_format.na_values
    )
    if has_too_many_unreadable(unreadable, column.cell_count - unreadable):
        return base, {}
    return number_format, proposals


def _remove_read_words(column: ColumnEvidence, proposal: Proposal) -> ColumnEvidence:
    """A word has one meaning, whereas a number may have several notations."""
    words = column.select_patterns(Notation.WORD).keys() & proposal.patterns.keys()
    return replace(column, patterns={p: n for p, n in column.patterns.items() if p not in words})


def _merge_fields(number_format: NumberFormat, fields: Mapping[str, Any]) -> NumberFormat:
    """Tuples are concatenated. Sets are sorted, so that the order of the rows has no effect."""
    merged = {
        name: getattr(number_format, name) + value if isinstance(value, tuple) else value
        for name, value in fields.items()
    }
    for name in merged.keys() & {"suffixes", "prefixes", "missing_markers", "na_values"}:
        merged[name] = tuple(sorted(merged[name], key=lambda text: (-len(text), text)))
    return replace(number_format, **merged)


def _make_adjustment(
    detector: Detector, columns: Mapping[str, tuple[Proposal, NumberFormat]]
) -> Adjustment:
    count = sum(count_cells(proposal.patterns) for proposal, _format in columns.values())
    values = {
        cell: _get_first_number(number_format.parse_with_both_marks(cell))
        for proposal, number_format in columns.values()
        for cell in (each.example.strip() for each in proposal.patterns.values())
    }
    cell = next((cell for cell, value in values.items() if value is not None), "")
    fields = {
        "count": count,
        "columns": describe_columns(list(columns)),
        "cell": cell,
        "value": values.get(cell),
        "cells": list(values)[:MAX_EXAMPLES],
    }
    message = replace(detector.message, values=fields)
    return Adjustment(detector.kind, detector.kind, tuple(columns), count, message)


def _get_first_number(values: Iterable[float | None]) -> float | None:
    return next((value for value in values if value is not None), None)
