"""Categorical columns that shape the axes: an MCA or, beside numeric columns, a FAMD."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from ...errors import AcpError
from ...messages import _, ngettext
from ...scan.plan import MAX_LEVELS
from ..decisions import Adjustment, Decision
from ..levels import MISSING_KEY, LevelPool, get_level_key, list_active_levels
from ..profile import Profile
from ..row_exclusions import MajorityCondition, RowCondition, RowExclusion
from ..spec import ColumnSpec
from ..validation import ExcludedColumn, make_exclusion_warning

MIN_DEFAULT_COLUMNS = 3
MAX_DEFAULT_LEVELS = 30
MAX_VARIABLES = 1000
FREE_TEXT_SINGLETONS = 8
# A table of a few more numeric candidates than this is unlikely to need its categories.
MAX_PREFETCH_NUMBERS = 3
# Reasons that leave out a numeric column which a later rule, or an option, brings back.
RECOVERABLE_REASONS = ("sparse", "gappy", "ambiguous_decimals", "mixed_decimals")
DATE_PATTERN = re.compile(r"\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{2,4}\b|\d\d?:\d\d")
NONRESPONSE_KEYS = {MISSING_KEY, "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "?", "."}


def prefetch_levels(profile: Profile) -> Iterator[Decision]:
    """Before the scan, so that a table of categories is read once."""
    if (
        not profile.is_explicit
        and not profile.vector
        and len(profile.active) <= MAX_PREFETCH_NUMBERS
    ):
        names = _list_text_candidates(profile)
        if len(names) >= MIN_DEFAULT_COLUMNS and not profile.reader.find_limit_error(names):
            yield Decision(level_columns=names)


def require_capacity(profile: Profile) -> Iterator[Decision]:
    """Refuses more categorical cells than the limits allow, before they are read."""
    if profile.categorical_columns and (error := profile.reader.find_limit_error(profile.active)):
        raise error
    return iter(())


def select_categorical_columns(profile: Profile) -> Iterator[Decision]:
    """With fewer than two numeric columns, analyse three or more categorical ones."""
    numeric = [*profile.active, *profile.list_excluded(*RECOVERABLE_REASONS)]
    if profile.is_explicit or profile.vector or len(numeric) >= 2:
        return
    # One column of ordinal answers is a category like the others.
    scorings = [a for a in profile.adjustments if a.kind == "ordinal" and [*a.columns] == numeric]
    ordinal = numeric if scorings else []
    names = [name for name in _list_text_candidates(profile) if name not in numeric] + ordinal
    if len(names) < MIN_DEFAULT_COLUMNS:
        return
    flags = profile.list_excluded("flag")
    if error := profile.reader.find_limit_error([*names, *flags]):
        raise error
    yield Decision(level_columns=[*names, *flags])
    reasons = {
        name: _find_exclusion_reason(profile, name)
        for name in _list_text_columns(profile)
        if name not in numeric
    }
    names = [name for name in names if not reasons.get(name)]
    if len(names) >= MIN_DEFAULT_COLUMNS:
        names += flags
        yield Decision(
            specs=[ColumnSpec(name, "categorical") for name in names],
            restored=[name for name in names if name in profile.excluded],
            revoked=scorings,
            excluded=[
                ExcludedColumn.from_reason(n, exclusion_reason)
                for n, exclusion_reason in reasons.items()
                if exclusion_reason
            ],
        )


def list_category_candidates(profile: Profile) -> list[str]:
    """The columns that "Include the categories" adds to a PCA."""
    if profile.vector or profile.categorical_columns:
        return []
    scanned = profile.scan_result.column_store.plan.levels
    names = {*profile.list_excluded("flag"), *_list_text_columns(profile, "group")}
    return [
        name
        for name in profile.dataset.schema.columns
        if name in names
        and name not in profile.active
        and (name in scanned or profile.sample.columns[name].distinct_count > 1)
        and not _find_exclusion_reason(profile, name)
    ]


def _list_text_columns(profile: Profile, *allowed_roles: str) -> list[str]:
    sample, schema = profile.sample, profile.dataset.schema
    return [
        name
        for name, column in sample.columns.items()
        if (name in sample.non_numeric or column.is_mostly_text or name in schema.foreign_keys)
        and profile.requested_roles.get(name) in (None, *allowed_roles)
        and (name,) != schema.primary_key
        and not column.has_blob
        and name not in sample.vectors
    ]


def _list_text_candidates(profile: Profile) -> list[str]:
    """Those that the sample does not rule out."""
    return [
        name
        for name in _list_text_columns(profile)
        if profile.sample.columns[name].distinct_count <= MAX_DEFAULT_LEVELS
    ]


def _find_exclusion_reason(profile: Profile, name: str) -> str | None:
    """From every row if the scan counted the column's levels, else from the sample."""
    column_store = profile.scan_result.column_store
    if name not in column_store.plan.levels:
        counts = Counter[Any](cell or None for cell in profile.sample.columns[name].cells)
    elif (levels := column_store.get_levels(name)) is None:
        return "many_levels"
    else:
        counts = Counter({level.value: level.count for level in levels})
    is_constant = len(counts) < 2
    del counts[None]
    singleton_count = sum(count == 1 for count in counts.values())
    if not all(map(_is_valid_level, counts)):
        return "not_numeric"
    if counts and all(DATE_PATTERN.match(str(value)) for value in counts):
        return "time"
    if singleton_count > min(counts.total() / 2, max(FREE_TEXT_SINGLETONS, len(counts) / 2)):
        return "free_text"
    if len(counts) > MAX_DEFAULT_LEVELS:
        return "many_levels"
    return "constant" if is_constant else None


def _is_valid_level(value: Any) -> bool:
    return not (isinstance(value, bytes) or (isinstance(value, float) and math.isinf(value)))


def check_categorical_columns(profile: Profile) -> Iterator[Decision]:
    """A column requested by name raises an error or draws a warning."""
    total_count = len(profile.numeric_columns)
    for name in profile.categorical_columns:
        levels = profile.scan_result.column_store.get_levels(name)
        if levels is None:
            message = _(
                "Column {column:q} has more than {most} different values, too many for a "
                "category. Leave it out, or group its values in a view.",
                column=name,
                most=MAX_LEVELS,
            )
            raise AcpError("too_many_levels", message)
        if not all(_is_valid_level(level.value) for level in levels):
            message = _(
                "Column {column:q} holds binary data or an infinity, so it cannot be a category.",
                column=name,
            )
            raise AcpError("bad_option", message)
        if len(list_active_levels(levels, None)) < 2:
            excluded = ExcludedColumn.from_reason(name, "constant")
            yield Decision(excluded=[excluded], warning=make_exclusion_warning(excluded))
        total_count += len(levels)
    if profile.categorical_columns and total_count > MAX_VARIABLES:
        message = _(
            "The levels and the numeric columns make {count} variables, past the limit of {most} "
            "for an analysis with categories. Choose fewer columns.",
            count=total_count,
            most=MAX_VARIABLES,
        )
        raise AcpError("too_many_levels", message)


def is_question(level_count: int, nonresponse_count: int) -> bool:
    """False for a tick-box column, which has one other level: there a blank is an answer."""
    return level_count - nonresponse_count > 1


def exclude_nonrespondents(profile: Profile) -> Iterator[Decision]:
    """Not in RULES: it applies only if a first fit shows that these rows make an axis."""
    column_store, tests, question_count = profile.scan_result.column_store, [], 0
    for name in profile.categorical_columns:
        levels = column_store.get_levels(name) or []
        skipped = [level for level in levels if get_level_key(level.value) in NONRESPONSE_KEYS]
        if is_question(len(levels), len(skipped)):
            question_count += 1
            if cells := tuple(cell for level in skipped for cell in level.stored):
                tests.append(RowCondition(name, cells))
    if question_count < 2 or 2 * len(tests) <= question_count:
        return
    condition = MajorityCondition(tuple(tests), question_count)
    if 0 < (count := profile.count_rows([condition])) < column_store.row_count - 2:
        message = ngettext(
            "{count} row has no answer in most of the categorical columns.",
            "{count} rows have no answer in most of the categorical columns.",
            count,
        )
        explanation = ngettext(
            "{count} row skipped most of the questions, and was left out: it would make an axis.",
            "{count} rows skipped most of the questions, and were left out: they would make an "
            "axis on their own.",
            count,
        )
        columns = tuple(test.column for test in tests)
        yield Decision(
            Adjustment("nonrespondents", "nonrespondents", columns, count, explanation),
            row_exclusions=[RowExclusion("no_values", count, message, (condition,))],
        )


def pool_rare_levels(pools: Mapping[str, LevelPool], profile: Profile) -> Iterator[Decision]:
    """Not in RULES: `pools` holds, by column, the rare levels that dominated an axis of a fit."""
    column_store = profile.scan_result.column_store
    rare_levels = [(name, key) for name, pool in pools.items() for key in sorted(pool.keys)]
    name, key = max(rare_levels, key=lambda level: level[1] != MISSING_KEY)
    message = ngettext(
        "{count} rare level would take over an axis, and was merged with another: "
        "{level:q} in {column:q}.",
        "{count} rare levels would take over an axis, and were merged with others, such as "
        "{level:q} in {column:q}.",
        len(rare_levels),
        level=key[:60] or _("(missing)"),
        column=name,
    )
    single_level = [
        name
        for name, pool in pools.items()
        if len(list_active_levels(column_store.get_levels(name) or [], pool)) < 2
    ]
    yield Decision(
        Adjustment("rare_levels", "rare_levels", tuple(pools), len(rare_levels), message),
        specs=[ColumnSpec(name, "categorical", pool=pool) for name, pool in pools.items()],
        excluded=[ExcludedColumn.from_reason(name, "rare_levels") for name in single_level],
    )
