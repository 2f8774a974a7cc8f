"""Running the rules, then assigning each column its role in the analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..errors import AcpError, Remedy
from ..messages import _
from ..options import Options
from ..sources.dataset import Dataset
from .colour_columns import is_category
from .decisions import Adjustment
from .labels import check_groups, choose_group_columns
from .naming import RowNaming, choose_row_naming
from .profile import Profile
from .reader import ScanResult, TableReader
from .reshaping.decision_filters import DecisionFilter, filter_after_reshaping, keep_decision
from .reshaping.resolution import Reshaping, reshape_table
from .roles import get_key_role
from .row_exclusions import RowExclusion
from .rules import RULES, Rule
from .rules.categories import list_category_candidates
from .spec import ColumnSpec
from .validation import (
    AnalysisWarning,
    ExcludedColumn,
    check_log1p,
    check_values,
    make_too_few_columns_error,
    require_numeric,
)

MAX_GROUPS = 20


@dataclass(frozen=True)
class Selection:
    scan_result: ScanResult
    unfiltered_dataset: Dataset  # with the rows of `row_exclusions`
    specs: Mapping[str, ColumnSpec]  # of every column that was scanned
    active: tuple[str, ...]
    vector: str | None
    is_explicit: bool  # the user chose the active columns
    sup_columns: tuple[str, ...]
    groups: tuple[str, ...]
    naming: RowNaming
    excluded_columns: list[ExcludedColumn]
    warnings: list[AnalysisWarning]
    adjustments: tuple[Adjustment, ...]
    row_exclusions: tuple[RowExclusion, ...]
    drops_empty_rows: bool
    descriptions: Mapping[str, str]  # by column, from an extra header row
    reshaping: Reshaping
    category_candidates: list[str]  # that could join a PCA

    @property
    def active_specs(self) -> list[ColumnSpec]:
        """The columns that shape the axes, in order."""
        return [self.get_spec(name) for name in ([self.vector] if self.vector else self.active)]

    def get_spec(self, name: str) -> ColumnSpec:
        return self.specs[name]


def select_columns(
    reader: TableReader, options: Options, extra_rules: Sequence[Rule] = ()
) -> Selection:
    """`extra_rules` run after the registry's."""
    reader, options, reshaping = reshape_table(reader, options, _apply_rules)
    filter_decision = filter_after_reshaping if reshaping.options else keep_decision
    with reshaping.add_remedies_on_error():
        profile = _apply_rules(reader, options, filter_decision, extra_rules)
        return _assign_roles(profile, reader.dataset, reshaping)


def _apply_rules(
    reader: TableReader,
    options: Options,
    filter_decision: DecisionFilter,
    extra_rules: Sequence[Rule] = (),
) -> Profile:
    profile = Profile(reader, options)
    _check_names(reader, options, profile.named_columns)
    for rule in (*RULES, *extra_rules):
        for decision in rule(profile):
            profile.apply_decision(filter_decision(decision))
    return profile


def _assign_roles(profile: Profile, unfiltered_dataset: Dataset, reshaping: Reshaping) -> Selection:
    options, scan_result, vector = profile.options, profile.scan_result, profile.vector
    categorical = set(profile.categorical_columns)
    active = () if vector else tuple(sorted(profile.active, key=categorical.__contains__))
    if not vector and len(active) < 2:
        error = make_too_few_columns_error(_list_excluded_columns(profile, {}))
        error.remedies += _list_restoring_remedies(profile)
        raise error
    for name in profile.auxiliary_columns:
        require_numeric(scan_result, name)
    for name in (*(() if vector else profile.numeric_columns), *profile.auxiliary_columns):
        check_values(scan_result, name, options)
        if name in options.log1p and name != options.weight:
            check_log1p(scan_result, name, options)
    naming = choose_row_naming(scan_result, active, options)
    groups = options.group
    if groups is None:
        assigned = {*active, *profile.requested_roles, None if naming.time else naming.label}
        groups = choose_group_columns(profile.reader, scan_result, assigned)
    check_groups(scan_result, groups)
    text_roles = {naming.label: "label", naming.time: "time"} | dict.fromkeys(groups, "group")
    scanned = [*scan_result.column_store.statistics, *profile.active]
    return Selection(
        scan_result=scan_result,
        unfiltered_dataset=unfiltered_dataset,
        specs={name: profile.get_spec(name) for name in scanned if name in profile.sample.columns},
        active=active,
        vector=vector,
        is_explicit=bool(profile.named_columns or options.categorical),
        sup_columns=options.sup_column,
        groups=groups,
        naming=naming,
        excluded_columns=_list_excluded_columns(profile, text_roles),
        warnings=[*filter(None, [reshaping.offer]), *profile.warnings],
        adjustments=reshaping.merge_adjustments(profile.adjustments),
        drops_empty_rows=profile.drops_empty_rows,
        descriptions=profile.descriptions,
        reshaping=reshaping,
        category_candidates=[
            name for name in list_category_candidates(profile) if name != naming.label
        ],
        row_exclusions=tuple(profile.row_exclusions),
    )


def _list_restoring_remedies(profile: Profile) -> tuple[Remedy, ...]:
    """Undoing each adjustment that excluded columns."""
    return tuple(
        Remedy(_("Analyse {value:q}", value=names[:3]), append={"disable": [adjustment.id]})
        for adjustment in profile.adjustments
        if (names := [name for name in adjustment.columns if name in profile.excluded])
        and adjustment.count == len(names)
    )


def _check_names(reader: TableReader, options: Options, named: list[str]) -> None:
    single_columns = [
        options.vector,
        options.weight,
        options.row_label,
        options.time,
        options.orient,
    ]
    lists = [
        *options.exclude,
        *options.log,
        *options.log1p,
        *options.sup_column,
        *(options.group or ()),
    ]
    reader.dataset.schema.require_columns([*named, *options.categorical, *single_columns, *lists])
    if options.vector and named:
        raise AcpError("bad_option", _("Give either _vector or _column, not both."))
    if options.vector and options.categorical:
        raise AcpError("bad_option", _("A column of vectors cannot be analysed with categories."))
    if options.weight in options.categorical:
        message = _("{column:q} cannot be both a category and the weights.", column=options.weight)
        raise AcpError("bad_option", message)
    if conflicting_columns := [
        name for name in options.sup_column if name in (*named, *options.categorical)
    ]:
        raise AcpError(
            "bad_option",
            _(
                "{columns:q} cannot be both active and supplementary: choose one.",
                columns=conflicting_columns,
            ),
        )
    if len(options.group or ()) > MAX_GROUPS:
        raise AcpError(
            "bad_option",
            _("_{name} can be given {most} times at most.", name="group", most=MAX_GROUPS),
        )


def _list_excluded_columns(
    profile: Profile, text_roles: Mapping[str | None, str]
) -> list[ExcludedColumn]:
    """Every inactive column. A role in `text_roles` replaces the reason `not_numeric`."""
    active, excluded_columns = set(profile.active), []
    for name in profile.dataset.schema.columns:
        if name not in active:
            excluded = profile.excluded.get(name) or ExcludedColumn.from_reason(
                name, profile.requested_roles.get(name) or _get_default_reason(profile, name)
            )
            if excluded.reason in ("not_numeric", "free_text") and name in text_roles:
                excluded = ExcludedColumn.from_reason(name, text_roles[name])
            elif excluded.reason == "not_numeric" and _is_text_category(profile, name):
                excluded = ExcludedColumn(name, excluded.reason, _("a category, not a number"))
            excluded_columns.append(excluded)
    return excluded_columns


def _is_text_category(profile: Profile, name: str) -> bool:
    return name in profile.sample.non_numeric and is_category(profile.scan_result, name)


def _get_default_reason(profile: Profile, name: str) -> str:
    if name in profile.sample.non_numeric:
        return "vector" if name in profile.sample.vectors else "not_numeric"
    return get_key_role(name, profile.dataset.schema) or "not_chosen"
