"""Recognising a long table from a sample, and guessing the pivot that makes it wide."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...parsing.names import is_row_number, split_words
from ...parsing.numbers import is_missing
from ...sources.dataset import Dataset
from ..sample import MAX_DEFAULT_LEVELS, ColumnSample, TableSample
from . import vocabulary as words
from .long_sample import SpreadSample
from .vocabulary import has_word, is_measure_name, parse_year_header

# With more measurements or more dimensions than this, a table is taken to be wide.
MAX_MEASUREMENTS = 5
MAX_DIMENSIONS = 40
# A pivot that may be applied requires a larger sample than one that can only be offered.
SAMPLE_ROWS, OFFER_SAMPLE_ROWS, YEAR_SAMPLE_ROWS = 10_000, 2000, 5000
MIN_ROWS = 3
MIN_DENSITY = 0.5  # the share of index and column pairs that have a row
WELL_FILLED_SHARE = 0.9  # of the fullest year's values
_ANNOTATED_NUMBER = re.compile(r"[-+−<> ]*\d[\d.,]*\D{0,12}")
_DATE = re.compile(r"\d{4}([-/ ]?[MQSW]?\d\d?\b|$)|\d\d?[-/.]\d\d?[-/.]\d\d|\d\d?:\d\d")


@dataclass(frozen=True)
class InferredPivot:
    index: tuple[str, ...]
    column: str
    values: tuple[str, ...]  # the columns that can serve as the value, best first
    aggregate: str | None = None
    is_unambiguous: bool = False
    is_certainly_long: bool = False  # one measurement column, and a column named as its measure
    has_year_columns: bool = False
    unit_column: str | None = None  # an index column that puts different units in one variable
    units: tuple[str, ...] = ()  # its values, the most frequent first


def infer_pivot(dataset: Dataset, table_sample: TableSample) -> InferredPivot | None:
    dimensions, measurements = _classify_columns(dataset, table_sample)
    years = [name for name in measurements if parse_year_header(name)]
    if len(years) >= 2 and any(map(is_measure_name, dimensions)):
        measurements, row_count = years, YEAR_SAMPLE_ROWS
    elif 1 <= len(measurements) <= MAX_MEASUREMENTS:
        years, row_count = [], SAMPLE_ROWS if len(measurements) == 1 else OFFER_SAMPLE_ROWS
    else:
        return None
    if not 2 <= len(dimensions) <= MAX_DIMENSIONS or table_sample.vectors:
        return None
    sample = SpreadSample(dataset, [*dimensions, *measurements], row_count)
    sample.drop_non_data_rows()
    if sample.row_count < 2 * MIN_ROWS:
        return None
    guess = _Layout(sample, dimensions).infer_pivot(measurements, bool(years))
    repeated = [name for name in dimensions if sample.count_distinct(name) < sample.row_count / 2]
    if guess is None and repeated != dimensions:
        # Each reading has its own timestamp, but a device's readings can be averaged.
        guess = _Layout(sample, repeated).infer_pivot(measurements, bool(years))
        return guess if guess and guess.is_certainly_long else None
    return guess


def _classify_columns(dataset: Dataset, sample: TableSample) -> tuple[list[str], list[str]]:
    """The columns that may identify an observation, and those that may hold its value."""
    schema, dimensions, measurements = dataset.schema, [], []
    for name, column in sample.columns.items():
        is_row_id = (name,) == schema.primary_key or name == schema.view_id or is_row_number(name)
        is_numeric = _is_numeric(column)
        if is_row_id or column.has_blob or has_word(name, words.COORDINATE_WORDS):
            continue
        if has_word(name, words.ANNOTATION_WORDS) and (column.has_few_levels or not is_numeric):
            continue
        if parse_year_header(name) or (is_numeric and has_word(name, words.VALUE_WORDS)):
            measurements.append(name)
        elif (
            not is_numeric
            or name in schema.foreign_keys
            or name in schema.primary_key
            or _is_numeric_dimension(name, np.array(column.numbers))
        ):
            dimensions.append(name)
        else:
            measurements.append(name)
    return dimensions, measurements


def _is_numeric(column: ColumnSample) -> bool:
    """Also numbers with flags or a unit, which the cell rules read after the pivot."""
    if column.has_number and len(column.numbers) >= column.formats.unreadable_count / 4:
        return True
    texts = [cell for cell in column.distinct_cells if isinstance(cell, str)]
    match_count = sum(bool(_ANNOTATED_NUMBER.fullmatch(text)) for text in texts)
    return not column.has_few_levels and match_count > len(texts) / 2


def _is_numeric_dimension(name: str, numbers: np.ndarray) -> bool:
    """Integers under a name such as `year` or `site_id`, but not `site_visits` or `area`."""
    *_qualifiers, noun = split_words(name) or [""]
    if noun in words.TIME_WORDS and (numbers > 1e8).all():
        return True  # a Unix time
    nouns = words.TIME_WORDS | words.CODE_WORDS | words.ENTITY_WORDS | words.MEASURE_WORDS
    nouns = (nouns | words.INSTRUMENT_WORDS | {"subject"}) - {"area"}
    return noun in nouns and bool((numbers == np.floor(numbers)).all())


class _Layout:
    """The fewest dimensions that identify an observation, and the role of each."""

    def __init__(self, sample: SpreadSample, dimensions: Sequence[str]) -> None:
        self._sample = sample
        self._dimensions = [name for name in dimensions if sample.count_distinct(name) > 1]
        self._key = list(self._dimensions)
        for name in sorted(self._dimensions, key=self._rank_dimension):
            if self._is_redundant(name):
                self._key.remove(name)

    def _rank_dimension(self, name: str) -> tuple[bool, bool, bool, int]:
        """Of two columns that partition the rows alike, the lower is dropped: keep the label."""
        sample = self._sample
        return (
            sample.count_distinct(name) < sample.row_count,
            is_measure_name(name) or has_word(name, words.ENTITY_WORDS) or self._is_time(name),
            not has_word(name, words.CODE_WORDS),
            sum(len(str(cell)) for cell in sample.cells[name][:200]),
        )

    def _is_redundant(self, name: str) -> bool:
        sample, other_columns = self._sample, [other for other in self._key if other != name]
        if sample.count_distinct(*other_columns) < sample.count_distinct(*self._key):
            return False
        if sample.is_complete or sample.count_distinct(name) == sample.row_count:
            return True
        # In part of a table sorted by year, each entity may be seen in a single year.
        may_sort_rows = (
            self._is_time(name) or is_measure_name(name) or has_word(name, words.BREAKDOWN_WORDS)
        )
        return any(
            sample.has_dependency(name, other)
            or (not may_sort_rows and sample.count_distinct(other) <= sample.row_count / 2)
            for other in other_columns
            if sample.has_dependency(other, name)
        )

    def _is_time(self, name: str) -> bool:
        cells = self._sample.cells[name][:20]
        return has_word(name, words.TIME_WORDS) or all(
            isinstance(cell, str) and _DATE.match(cell) for cell in cells
        )

    def _choose_column(self, can_use_time: bool) -> tuple[str | None, bool]:
        """The column that names the measure, and whether no other column could."""
        key = sorted(self._key, key=self._sample.count_distinct)
        times = [name for name in key if self._is_time(name)]
        if measure_columns := [name for name in key if is_measure_name(name) and name not in times]:
            # With `sensor` and `metric`, the sensor is the entity.
            measure_columns = [
                name for name in measure_columns if has_word(name, words.MEASURE_WORDS)
            ] or measure_columns
            return measure_columns[0], len(measure_columns) == 1
        other_columns = [name for name in key if name not in times]
        roles = words.ENTITY_WORDS | words.BREAKDOWN_WORDS | words.UNIT_WORDS
        categories = [name for name in other_columns if not has_word(name, roles)]
        if len(other_columns) >= 2 and categories:
            counts = [self._sample.count_distinct(name) for name in categories]
            is_clear = len(categories) == 1 or counts[0] < counts[1]
            return categories[0], is_clear and counts[0] >= 3
        return (key[0] if can_use_time and len(key) >= 2 else None), False

    def infer_pivot(self, measurements: list[str], has_year_columns: bool) -> InferredPivot | None:
        sample = self._sample
        values = [name for name in measurements if sample.count_distinct(name) > 1]
        column, is_clear = self._choose_column(can_use_time=len(values) == 1)
        if column is None or (has_year_columns and not is_measure_name(column)):
            return None
        # A number that depends on the measure alone, such as a scale, describes the measure.
        values = [name for name in values if not sample.has_dependency(column, name)]
        values.sort(key=lambda name: not has_word(name, words.VALUE_WORDS))
        index = [name for name in self._key if name != column]
        if not (values and index):
            return None
        is_single = has_year_columns or len(values) == 1
        entities = [name for name in index if not self._is_time(name)]
        aggregate = None if sample.count_distinct(*self._key) == sample.row_count else "mean"
        # A partial sample understates the density, which is checked again after the pivot.
        if (sample.is_complete or not is_single) and not self._is_dense(index, column):
            index, aggregate = entities, "mean"  # readings taken at different times
            if not (index and self._is_dense(index, column)):
                return None
        # A number that depends on the entity alone would give identical variables.
        if sample.is_complete:
            row_count = sample.count_distinct(*index)
            values = [name for name in values if sample.count_distinct(*index, name) > row_count]
        if not values or (aggregate and not is_single):
            return None
        if not is_measure_name(column):
            # Without an indicative name, several crossed factors suggest an experiment or a survey.
            has_more_rows = sample.count_distinct(*index) > sample.count_distinct(column)
            is_clear = is_clear and has_more_rows
            if len(entities) > (2 if is_single and not aggregate else 1) or not (
                is_single or is_clear
            ):
                return None
        # Alone in the index, a `unit` is the entity, such as a machine.
        unit_columns = [n for n in entities if has_word(n, words.UNIT_WORDS) and len(entities) > 1]
        unit_column = next(iter(unit_columns), None)
        unit_counts = Counter(sample.cells[unit_column] if unit_column else ())
        return InferredPivot(
            index=(*index, *self._list_groups(entities, column)),
            column=column,
            values=tuple(self._sort_years(values) if has_year_columns else values),
            aggregate=aggregate,
            is_unambiguous=(
                is_clear and is_single and len(entities) <= 1 and not (aggregate or unit_column)
            ),
            is_certainly_long=is_single and not has_year_columns and is_measure_name(column),
            has_year_columns=has_year_columns,
            unit_column=unit_column,
            units=tuple(str(cell) for cell, _count in unit_counts.most_common() if cell),
        )

    def _is_dense(self, index: Sequence[str], column: str) -> bool:
        count_distinct = self._sample.count_distinct
        pair_count = count_distinct(*index) * count_distinct(column)
        return (
            count_distinct(*index) >= MIN_ROWS
            and count_distinct(*index, column) > MIN_DENSITY * pair_count
        )

    def _list_groups(self, entities: Sequence[str], column: str) -> list[str]:
        """Categories of entities, such as a region. In the index, they can colour the map."""
        sample = self._sample
        if len(entities) != 1 or not sample.is_complete:
            return []
        max_level_count = min(MAX_DEFAULT_LEVELS, sample.count_distinct(*entities) / 2)
        return [
            name
            for name in self._dimensions
            if name not in self._key
            and sample.count_distinct(name) <= max_level_count
            and sample.has_dependency(entities[0], name)
            and not any(map(is_missing, sample.cells[name]))
        ]

    def _sort_years(self, years: Sequence[str]) -> list[str]:
        """Well-filled years first, each set from the latest to the earliest."""
        counts = {
            name: sum(not is_missing(cell) for cell in self._sample.cells[name]) for name in years
        }
        threshold = WELL_FILLED_SHARE * max(counts.values())
        return sorted(years, key=lambda n: (counts[n] >= threshold, parse_year_header(n)))[::-1]
