"""From the reshaping options, or a detected long layout, to the table that is analysed."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ...errors import AcpError
from ...messages import _
from ...options import SPECS, Options
from ...options.values import TEXT
from ...sources.reshaping.pivot import Pivot, PivotDataset, pivot_dataset
from ...sources.reshaping.transpose import Transpose, transpose_dataset
from ..decisions import Adjustment
from ..naming import choose_label_column
from ..profile import DISABLE_ALL, Profile
from ..reader import TableReader
from ..validation import AnalysisWarning, require_numeric
from .decision_filters import DecisionFilter, filter_before_aggregation, filter_before_transposition
from .long_format import MIN_DENSITY, MIN_ROWS
from .messages import (
    PIVOT_KIND,
    make_offer_error,
    make_pivot_adjustment,
    make_pivot_offer,
    to_pivot_options,
)

type RuleRunner = Callable[[TableReader, Options, DecisionFilter], Profile]


@dataclass(frozen=True)
class Reshaping:
    """How a table was reshaped, or could be."""

    # The options that repeat it. They name the source's columns.
    options: Mapping[str, Any] = field(default_factory=dict)
    adjustments: tuple[Adjustment, ...] = ()
    offer: AnalysisWarning | None = None

    def add_options(self, options: Options) -> Options:
        """Complete options that name the reshaped table's columns."""
        merged: dict[str, Any] = {
            name: (*value, *getattr(options, name)) if name in ("column", "exclude") else value
            for name, value in self.options.items()
        }
        return replace(options, **merged)

    def merge_adjustments(self, later_adjustments: Iterable[Adjustment]) -> tuple[Adjustment, ...]:
        """A rule may apply both to the source and to the reshaped table, under one id."""
        return tuple({each.id: each for each in (*self.adjustments, *later_adjustments)}.values())

    @contextmanager
    def add_remedies_on_error(self) -> Iterator[None]:
        """A long table has too few numeric columns: give the reason, and offer the pivot."""
        try:
            yield
        except AcpError as error:
            if not self.offer or error.code != "too_few_columns":
                raise
            offer_error = make_offer_error(self.offer)
            offer_error.excluded_columns = error.excluded_columns
            raise offer_error from None


def reshape_table(
    reader: TableReader, options: Options, apply_rules: RuleRunner
) -> tuple[TableReader, Options, Reshaping]:
    """The reader to profile, and the options that apply to its columns."""
    requests_pivot = any(
        [options.pivot_index, options.pivot_column, options.pivot_value, options.pivot_aggregate]
    )
    if options.transpose:
        if requests_pivot or reader.dataset.source.mark:
            message = _("_transpose cannot be combined with a pivot or with _sup_where.")
            raise AcpError("bad_option", message)
        return _transpose_table(reader, options, apply_rules)
    if requests_pivot:
        pivot, adjustments = _parse_pivot(reader, options, apply_rules)
        return _pivot_table(reader, pivot), options, Reshaping(to_pivot_options(pivot), adjustments)
    return _detect_long_table(reader, options)


def _pivot_table(reader: TableReader, pivot: Pivot) -> TableReader:
    return reader.get_reshaped_reader(pivot, partial(pivot_dataset, reader.dataset, pivot))


def _parse_pivot(
    reader: TableReader, options: Options, apply_rules: RuleRunner
) -> tuple[Pivot, tuple[Adjustment, ...]]:
    index, column, value = options.pivot_index, options.pivot_column, options.pivot_value
    aggregate = options.pivot_aggregate
    reader.dataset.schema.require_columns([*index, column, value])
    if not index or column is None or (value is None and aggregate != "count"):
        message = _(
            "A pivot needs _pivot_index (the rows), _pivot_column (the variables) and "
            "_pivot_value (the numbers)."
        )
        guess = reader.pivot_guess
        remedies = make_pivot_offer(guess).remedies if guess else ()
        raise AcpError("bad_option", message, remedies=remedies)
    if column in index or value in (*index, column):
        message = _("_pivot_index, _pivot_column and _pivot_value must name different columns.")
        raise AcpError("bad_option", message)
    pivot = Pivot(index, column, value, aggregate)
    if value is None or aggregate is None:
        return pivot, ()
    if aggregate == "count" and not reader.sample.columns[value].has_number:
        return pivot, ()
    # An aggregate needs numbers, so the cell rules run on the long table's value column.
    profile = apply_rules(
        reader, _select_cell_options(options, column=(value,)), filter_before_aggregation
    )
    require_numeric(profile.scan_result, value)
    number_format = profile.get_spec(value).number_format
    return replace(pivot, number_format=number_format), tuple(profile.adjustments)


def _select_cell_options(options: Options, **changes: Any) -> Options:
    return Options(
        decimal=options.decimal, na_value=options.na_value, disable=options.disable, **changes
    )


def _detect_long_table(
    reader: TableReader, options: Options
) -> tuple[TableReader, Options, Reshaping]:
    source_columns = reader.dataset.schema.types.keys()
    named_columns = set(options.column) - {""}
    is_explicit = options.vector or (named_columns and named_columns <= source_columns)
    if is_explicit or (guess := reader.pivot_guess) is None:
        return reader, options, Reshaping()
    # An option that names a column which the pivot removes selects the table as it is stored.
    removed_columns = source_columns - set(guess.index)
    is_disabled = not {DISABLE_ALL, PIVOT_KIND}.isdisjoint(options.disable)
    if is_disabled or not removed_columns.isdisjoint(_list_option_values(options)):
        return reader, options, Reshaping(offer=make_pivot_offer(guess))
    if guess.is_unambiguous:
        pivot = Pivot(guess.index, guess.column, guess.values[0])
        try:
            wide_reader = _pivot_table(reader, pivot)
        except AcpError as error:
            if error.code != "duplicate_pairs":
                raise
            guess = replace(guess, aggregate="mean")
        else:
            dataset = wide_reader.dataset
            assert isinstance(dataset, PivotDataset)
            if not _is_dense(dataset):
                return reader, options, Reshaping()
            adjustment = make_pivot_adjustment(guess, dataset)
            return wide_reader, options, Reshaping(to_pivot_options(pivot), (adjustment,))
    if guess.is_certainly_long:  # an MCA of its dimensions would describe only the layout
        raise make_offer_error(make_pivot_offer(guess))
    return reader, options, Reshaping(offer=make_pivot_offer(guess))


def _list_option_values(options: Options) -> list[Any]:
    """The values of free-text options, any of which may be a column name."""
    values = [getattr(options, name) for name, spec in SPECS.items() if spec.kind is TEXT]
    return [item for value in values for item in (value if isinstance(value, tuple) else [value])]


def _is_dense(dataset: PivotDataset) -> bool:
    row_count = dataset.max_row_count
    pair_count = row_count * len(dataset.variables)
    return row_count >= MIN_ROWS and dataset.source_row_count > MIN_DENSITY * pair_count


def _transpose_table(
    reader: TableReader, options: Options, apply_rules: RuleRunner
) -> tuple[TableReader, Options, Reshaping]:
    """`column`, `exclude` and `row_label` may name the source's columns or the new variables."""
    source_columns = reader.dataset.schema.types
    source_options: dict[str, Any] = {
        name: tuple(n for n in getattr(options, name) if n in source_columns)
        for name in ("column", "exclude")
    }
    wide_options: dict[str, Any] = {
        name: tuple(n for n in getattr(options, name) if n not in source_columns)
        for name in source_options
    }
    label = options.row_label if options.row_label in source_columns else None
    profile = apply_rules(
        reader,
        _select_cell_options(options, row_label=label, **source_options),
        filter_before_transposition,
    )
    if label is None:
        label = choose_label_column(profile.scan_result, profile.active)
        label = label or next(iter(reader.dataset.schema.key), None)
    else:
        wide_options["row_label"] = None
    names = set(profile.numeric_columns) - {label}
    transpose = Transpose(tuple(name for name in source_columns if name in names), label)
    if len(transpose.columns) < 2:
        message = _("_transpose needs at least two numeric columns, which become the rows.")
        raise AcpError("too_few_rows", message)
    wide_reader = reader.get_reshaped_reader(
        (transpose, profile.dataset.rows.where),
        partial(transpose_dataset, profile.dataset, transpose),
    )
    reshaping = Reshaping(
        {"transpose": True, "row_label": label, **source_options}, tuple(profile.adjustments)
    )
    return wide_reader, replace(options, **wide_options), reshaping
