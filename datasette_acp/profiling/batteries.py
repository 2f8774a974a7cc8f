"""Columns that share their answers, for the report's scales and for the form that orders them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from ..parsing.json_objects import format_json_object
from ..parsing.notations import Notation
from ..parsing.number_format import normalize_label
from ..parsing.numbers import PADDING, is_missing
from .rules.cells.ordinal import suggest_order
from .selection import Selection

MAX_UNSCORED_BATTERIES = 30
MAX_LABEL_LENGTH = 200


@dataclass(frozen=True)
class Battery:
    columns: tuple[str, ...]
    levels: tuple[str, ...]  # from lowest to highest; only a suggestion unless `is_scored`
    other_labels: tuple[str, ...]  # those that are missing values
    is_scored: bool


def list_batteries(selection: Selection) -> list[Battery]:
    """The scales of the ordinal columns, then the categories that could be given one."""
    scored: dict[tuple[str, ...], Battery] = {}
    for name in (*selection.active, *selection.sup_columns):
        number_format = selection.get_spec(name).number_format
        if levels := number_format.levels:
            known_labels = set(map(normalize_label, levels))
            other_labels = [
                label
                for label in _list_labels(selection, name)
                if normalize_label(label) not in known_labels
                and number_format.parse_with_both_marks(label) == (None, None)
            ]
            battery = scored.get(levels) or Battery((), levels, (), True)
            scored[levels] = replace(
                battery,
                columns=(*battery.columns, name),
                other_labels=tuple(dict.fromkeys([*battery.other_labels, *other_labels])),
            )
    scored_columns = {name for battery in scored.values() for name in battery.columns}
    labels_by_column = {
        name: labels
        for name, sample in selection.scan_result.sample.columns.items()
        if name not in scored_columns and sample.has_few_levels and sample.is_mostly_text
        if len(labels := _list_labels(selection, name)) >= 2
        if format_json_object(labels[-1]) == labels[-1]  # a JSON object is not an answer
    }
    unscored = sorted(_group_columns(labels_by_column), key=lambda each: -len(each.columns))
    return [*scored.values(), *unscored[:MAX_UNSCORED_BATTERIES]]


def _list_labels(selection: Selection, name: str) -> list[str]:
    """From every row if the scan counted the column's labels, else from the sample."""
    store = selection.scan_result.column_store
    cells = [*selection.scan_result.sample.columns[name].distinct_cells]
    if name in store.plan.levels:
        cells += [level.value for level in store.get_levels(name) or ()]
    if name in store.statistics:
        patterns = store.statistics[name].formats.patterns or {}
        cells += [token for pattern in patterns for kind, token in pattern if kind is Notation.WORD]
    labels = sorted(
        str(cell).strip(PADDING)
        for cell in cells
        # "None" is a standard missing marker, but also the lowest level of some scales.
        if isinstance(cell, str | int | float) and (cell == "None" or not is_missing(cell))
    )
    distinct = {label.lower(): label for label in reversed(labels)}
    return sorted(label for label in distinct.values() if len(label) <= MAX_LABEL_LENGTH)


def _group_columns(labels_by_column: Mapping[str, list[str]]) -> Iterator[Battery]:
    """A column joins the first one that has all of its labels."""
    groups: dict[frozenset[str], list[str]] = {}
    for name, labels in sorted(labels_by_column.items(), key=lambda item: -len(item[1])):
        own_labels = frozenset(labels)
        groups.setdefault(
            next((each for each in groups if own_labels <= each), own_labels), []
        ).append(name)
    for label_set, names in groups.items():
        labels = sorted(label_set)
        levels = suggest_order(labels) or labels
        yield Battery(
            tuple(name for name in labels_by_column if name in names),
            tuple(levels),
            tuple(label for label in labels if label not in levels),
            False,
        )
