"""Incomplete rows that are concentrated in one category or year."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from ...decomposition import Array
from ...errors import Remedy
from ...messages import _, ngettext
from ...parsing.numbers import is_missing
from ...scan.column_store import Block
from ..decisions import Adjustment, Decision
from ..profile import Profile
from ..validation import AnalysisWarning
from .named_roles import YEARS

KIND = "biased_loss"
MAX_LOST_SHARE = 0.25
MAX_LOSS_RATIO = 3
MAX_COLUMN_LOSS_RATIO = 10  # as for a question that one category was not asked
# A smaller excess of lost rows, in standard errors, may be chance.
MIN_Z_SCORE = 3.5
MIN_LOST_ROWS = 5
# A few rows in a rare category do not justify excluding a column.
MIN_CATEGORY_SHARE = 0.05
LARGE_LOSS = 20
IMPUTE = Remedy(_("Fill the missing values instead"), replace={"missing": "iterative"})


@dataclass(frozen=True)
class _Factor:
    """A column of categories or of years."""

    column: str
    values: Sequence[Any]  # by code; None for a missing value
    first_year: int | None = None

    def read_codes(self, block: Block) -> Array:
        if self.first_year is None:
            return block.read_codes(self.column)
        offsets = block.read_numbers([self.column])[:, 0] - self.first_year
        return np.nan_to_num(offsets, nan=len(self.values) - 1).astype(int)


@dataclass(frozen=True)
class _Loss:
    factor: _Factor
    code: int
    lost_count: int
    row_count: int
    causes: list[str]


def prevent_biased_loss(profile: Profile) -> Iterator[Decision]:
    names = profile.numeric_columns
    if profile.options.missing != "drop" or profile.vector or profile.is_disabled(KIND):
        return
    if sum(profile.statistics[name].missing_count for name in names) < MIN_LOST_ROWS:
        return
    factors = _list_factors(profile)
    if not (first_loss := _find_worst_loss(profile, names, factors)):
        return
    kept_columns, loss = list(names), first_loss
    details = {
        "lost": first_loss.lost_count,
        "rows": first_loss.row_count,
        "column": first_loss.factor.column,
        "value": str(first_loss.factor.values[first_loss.code]),
    }
    while not profile.is_explicit:
        kept_columns = [name for name in kept_columns if name not in loss.causes]
        if not loss.causes or len(kept_columns) < 2 or len(kept_columns) <= len(names) / 2:
            break
        if next_loss := _find_worst_loss(profile, kept_columns, factors):
            loss = next_loss
            continue
        excluded = [name for name in names if name not in kept_columns]
        message = ngettext(
            "{columns:q} was left out: its missing values would remove {lost} of the {rows} rows "
            "where {column:q} is {value:q}.",
            "{count} columns, such as {columns:q}, were left out: their missing values would "
            "remove {lost} of the {rows} rows where {column:q} is {value:q}.",
            len(excluded),
            columns=excluded[:2],
            **details,
        )
        adjustment = Adjustment(KIND, KIND, tuple(excluded), len(excluded), message, (IMPUTE,))
        yield Decision.from_exclusions(excluded, KIND, adjustment)
        return
    message = _(
        "Missing values remove {lost} of the {rows} rows where {column:q} is {value:q}, "
        "so the result under-represents them.",
        **details,
    )
    yield Decision(warning=AnalysisWarning(KIND, message, remedies=(IMPUTE,)))


def _list_factors(profile: Profile) -> list[_Factor]:
    factors, column_store = [], profile.scan_result.column_store
    for name in dict.fromkeys([*(profile.options.group or ()), *profile.reader.group_candidates]):
        levels = column_store.get_levels(name) or []
        # A mostly empty column holds comments, which often explain the missing values.
        filled_count = sum(level.count for level in levels if not is_missing(level.value))
        if name not in profile.active and filled_count >= column_store.row_count / 2:
            factors.append(_Factor(name, [level.value for level in levels]))
    for name in profile.list_excluded("time"):
        column = profile.statistics.get(name)
        if column and column.is_integer and column.is_within(*YEARS):
            years = range(int(column.minimum), int(column.maximum) + 1)
            factors.append(_Factor(name, [*years, None], years[0]))
    return factors


def _find_worst_loss(
    profile: Profile, names: Sequence[str], factors: Sequence[_Factor]
) -> _Loss | None:
    """One column's extreme bias counts even if the other columns' missing values dilute it."""
    incomplete = [name for name in names if profile.statistics[name].missing_count]
    losses = []
    for factor, counts in zip(
        factors, _count_losses(profile, names, incomplete, factors), strict=True
    ):
        dropped_counts, rows = counts[:, :-1], counts[:, -1:]
        is_uneven = _is_uneven(dropped_counts, rows, MAX_LOSS_RATIO)
        is_biased = _is_uneven(dropped_counts, rows, MAX_COLUMN_LOSS_RATIO)
        is_biased[:, -1] = is_uneven[:, -1]
        is_biased &= dropped_counts > MAX_LOST_SHARE * rows
        for code in np.flatnonzero(is_biased.any(axis=1)).tolist():
            lost_count, row_count = (
                int(dropped_counts[code][is_biased[code]].max()),
                int(rows[code, 0]),
            )
            is_large = lost_count >= LARGE_LOSS or row_count >= MIN_CATEGORY_SHARE * rows.sum()
            if is_large and not is_missing(factor.values[code]):
                # The causes are missing in the category about as often as its worst column.
                by_column = (dropped_counts * is_uneven)[code, :-1]
                causes = list(compress(incomplete, by_column > 0.8 * by_column.max(initial=0)))
                losses.append(_Loss(factor, code, lost_count, row_count, causes))
    return max(losses, key=lambda loss: loss.lost_count, default=None)


def _count_losses(
    profile: Profile, names: Sequence[str], incomplete: Sequence[str], factors: Sequence[_Factor]
) -> list[Array]:
    """For each factor, by category: each column's missing values, the lost rows, then all rows."""
    width = len(incomplete) + 2

    def count_in_block(block: Block) -> list[Array]:
        mask = np.isnan(block.read_numbers(incomplete))
        # A row with no value at all is lost whichever columns are analysed.
        is_observed = ~mask.all(axis=1) | (len(incomplete) < len(names))
        flags = np.vstack([mask.T, mask.any(axis=1), is_observed]) & is_observed
        # Several times faster than np.nonzero in two dimensions.
        column_indices, row_indices = np.divmod(np.flatnonzero(flags), block.row_count)
        return [
            np.bincount(
                factor.read_codes(block)[row_indices] * width + column_indices,
                minlength=len(factor.values) * width,
            ).reshape(-1, width)
            for factor in factors
        ]

    totals = [np.zeros((len(factor.values), width)) for factor in factors]
    for counts in profile.scan_result.column_store.map_blocks(count_in_block) if factors else ():
        totals = list(map(np.add, totals, counts, strict=True))
    return totals


def _is_uneven(dropped_counts: Array, rows: Array, ratio: float) -> Array:
    """Whether each category loses far more of its rows than the other categories do."""
    with np.errstate(all="ignore"):
        other_rows, pooled = rows.sum() - rows, dropped_counts.sum(axis=0) / rows.sum()
        share, other_share = (
            dropped_counts / rows,
            (dropped_counts.sum(axis=0) - dropped_counts) / other_rows,
        )
        error = np.sqrt(pooled * (1 - pooled) * (1 / rows + 1 / other_rows))
        is_significant = (dropped_counts >= MIN_LOST_ROWS) & (
            share - other_share > MIN_Z_SCORE * error
        )
        return np.asarray(is_significant & (share >= ratio * other_share))
