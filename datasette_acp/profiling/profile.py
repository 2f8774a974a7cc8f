"""The state that rules read: the table's sample and statistics, and the decisions so far."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..options import Options
from ..options.values import parse_ordinal
from ..parsing.decimal_marks import COMMA
from ..parsing.layouts import infer_layout
from ..parsing.number_sql import has_numeric_affinity
from ..scan.column_store import ColumnStatistics
from ..sources.dataset import Dataset
from ..sources.keys import find_rowid
from ..sources.rows import MARK
from .decisions import Adjustment, Decision
from .levels import list_active_levels
from .reader import ScanResult, TableReader
from .row_exclusions import Condition, RowExclusion, build_any_condition_sql
from .sample import TableSample
from .spec import ColumnSpec
from .validation import AnalysisWarning, ExcludedColumn

DISABLE_ALL = "all"


class Profile:
    """Only `apply_decision` changes it."""

    def __init__(self, reader: TableReader, options: Options) -> None:
        self.reader, self.options = reader, options
        self.named_columns = [n for n in options.column if n or n in reader.dataset.schema.types]
        # A single categorical column makes no analysis, so it joins the default columns.
        self.is_explicit = bool(self.named_columns or options.vector or options.categorical[1:])
        self.requested_roles = _get_requested_roles(options)
        self.auxiliary_columns = [
            *options.sup_column,
            *filter(None, [options.weight, options.orient]),
        ]
        self.specs: dict[str, ColumnSpec] = {}
        self.excluded: dict[str, ExcludedColumn] = {}
        self.row_exclusions: list[RowExclusion] = []
        self.drops_empty_rows = False
        self.descriptions: dict[str, str] = {}
        self.adjustments: list[Adjustment] = []
        self.warnings: list[AnalysisWarning] = []
        self._scan_result: ScanResult | None = None
        self._level_columns: list[str] = []
        ordinal = {parse_ordinal(text)[0] for text in options.ordinal}
        for name in options.categorical:
            if name not in ordinal:
                self.specs[name] = ColumnSpec(name, "categorical")
                self.requested_roles.pop(name, None)

    def apply_decision(self, decision: Decision) -> None:
        if adjustment := decision.adjustment:
            if self.is_disabled(
                adjustment.id, adjustment.kind, includes_all=adjustment.is_undone_by_all
            ):
                return
            self.adjustments.append(adjustment)
        for revoked in decision.revoked:
            self.adjustments.remove(revoked)
        self._level_columns += decision.level_columns
        if decision.warning:
            self.warnings.append(decision.warning)
        self.excluded.update({excluded.column: excluded for excluded in decision.excluded})
        for name in decision.restored:
            del self.excluded[name]
        self.specs.update({spec.name: spec for spec in decision.specs})
        self.drops_empty_rows |= decision.drops_empty_rows
        self.descriptions |= decision.descriptions
        if decision.row_exclusions:
            self.row_exclusions += decision.row_exclusions
            conditions = [test for each in decision.row_exclusions for test in each.conditions]
            self.reader = self.reader.exclude_rows(self._build_exclusion_sql(conditions))
        if decision.specs or decision.row_exclusions or decision.level_columns:
            self._scan_result = None

    def is_disabled(self, *ids_or_kinds: str, includes_all: bool = True) -> bool:
        names = {DISABLE_ALL, *ids_or_kinds} if includes_all else set(ids_or_kinds)
        return not names.isdisjoint(self.options.disable)

    def count_rows(self, conditions: Sequence[Condition], known_count: int | None = None) -> int:
        """The rows that excluding `conditions` would remove. `known_count` may save a query."""
        if known_count is not None and not self._list_supplementary_tests():
            return known_count
        selection = self.dataset.rows.build_from_clause(self._build_exclusion_sql(conditions))
        return self.dataset.fetch_rows(f"select count(*) {selection}")[0][0]

    def _build_exclusion_sql(self, conditions: Sequence[Condition]) -> str:
        """A supplementary row stays: it is shown, and shapes no axis."""
        excluded = build_any_condition_sql(conditions, self.dataset.rows.columns.__getitem__)
        return " and not ".join([excluded, *self._list_supplementary_tests()])

    def _list_supplementary_tests(self) -> list[str]:
        rows = self.dataset.rows
        rowids = [find_rowid(self.dataset, key) for key in self.options.sup_row]
        tests = [f"({rows.columns[MARK]} != 0)"] if MARK in rows.columns else []
        if known_rowids := [rowid for rowid in rowids if rowid is not None]:
            tests.append(f"({rows.build_rowid_test(known_rowids)})")
        return tests

    @property
    def dataset(self) -> Dataset:
        return self.reader.dataset

    @property
    def sample(self) -> TableSample:
        return self.reader.sample

    @property
    def scan_result(self) -> ScanResult:
        """Scans on first use, and again after a decision that changes how the table is read."""
        if self._scan_result is None:
            self._scan_result = self.reader.read_columns(
                [*self._filter_numeric(self.candidates), *self.auxiliary_columns],
                self._list_level_columns(),
                {name: spec.parser for name, spec in self.specs.items() if spec.parser},
                self.options.decimal,
                {name: spec.number_format for name, spec in self.specs.items() if spec.is_numeric},
                self.options.na_value,
            )
        return self._scan_result

    @property
    def statistics(self) -> Mapping[str, ColumnStatistics]:
        return self.scan_result.column_store.statistics

    @property
    def candidates(self) -> list[str]:
        """The named columns or, by default, those that may be numeric or were given a spec."""
        if self.is_explicit:
            named = dict.fromkeys([*self.named_columns, *self.options.categorical])
            return [name for name in named if name not in self.options.exclude]
        names = {*self.reader.number_candidates, *self.specs} - self.requested_roles.keys()
        return [name for name in self.dataset.schema.columns if name in names]

    @property
    def vector(self) -> str | None:
        return next((name for name, spec in self.specs.items() if spec.kind == "vector"), None)

    @property
    def active(self) -> list[str]:
        """The columns that would be analysed if no further rule applied."""
        if vector := self.vector:
            return [vector]
        return [name for name in self.candidates if name not in self.excluded]

    @property
    def numeric_columns(self) -> list[str]:
        """The candidates that are read as numbers and not yet excluded."""
        return [name for name in self._filter_numeric(self.candidates) if name not in self.excluded]

    @property
    def categorical_columns(self) -> list[str]:
        return [n for n in self.active if n in self.specs and self.specs[n].kind == "categorical"]

    def _list_level_columns(self) -> list[str]:
        groups = [*(self.options.group or ()), *self.reader.group_candidates]
        categorical = [name for name, spec in self.specs.items() if spec.kind == "categorical"]
        return [*groups, *categorical, *self._level_columns]

    @property
    def default_columns(self) -> list[ColumnStatistics]:
        """The numeric columns that a rule may exclude by default: none, if the user named them."""
        return [] if self.is_explicit else [self.statistics[n] for n in self.numeric_columns]

    def list_excluded(self, *reasons: str) -> list[str]:
        return [name for name, excluded in self.excluded.items() if excluded.reason in reasons]

    def get_requested_spec(self, name: str) -> ColumnSpec:
        """The rules' spec for a column, which is numeric by default."""
        return self.specs.get(name) or ColumnSpec(name, "numeric")

    def get_spec(self, name: str) -> ColumnSpec:
        """The rules' spec for a scanned column, completed with what the scan found."""
        spec = self.get_requested_spec(name)
        if spec.parser:
            return replace(spec, parser=self.scan_result.column_store.plan.parsers[name])
        if spec.kind == "categorical":
            levels = self.scan_result.column_store.get_levels(name) or []
            return replace(spec, levels=list_active_levels(levels, spec.pool))
        if name not in self.statistics:
            return spec
        formats, schema = self.statistics[name].formats, self.dataset.schema
        number_format = replace(
            spec.number_format,
            comma=self.scan_result.marks.get(name) == COMMA,
            decorated=formats.decorated,
            has_non_ascii_digits=formats.has_non_ascii_digits,
            has_unreadable=bool(formats.unreadable_count or formats.other_mark_count),
            has_text=formats.depends_on_mark or name in self.dataset.rows.text_only,
            has_numeric_affinity=schema.kind == "table"
            and has_numeric_affinity(schema.types[name]),
        )
        if formats.decorated or number_format.has_notation:
            layout = infer_layout(self.sample.columns[name].cells, number_format)
            number_format = replace(number_format, layout=layout)
        return replace(spec, number_format=number_format)

    def _filter_numeric(self, names: list[str]) -> list[str]:
        return [name for name in names if name not in self.specs or self.specs[name].is_numeric]


def _get_requested_roles(options: Options) -> dict[str, str]:
    """The columns that an option removes from the default choice, with the reason."""
    roles = dict.fromkeys(options.group or (), "group")
    roles.update(dict.fromkeys(filter(None, [options.row_label]), "label"))
    roles.update(dict.fromkeys(filter(None, [options.time]), "time"))
    roles.update(dict.fromkeys(options.exclude, "excluded"))
    roles.update(dict.fromkeys(options.sup_column, "supplementary"))
    roles.update(dict.fromkeys(filter(None, [options.weight]), "weight"))
    return roles
