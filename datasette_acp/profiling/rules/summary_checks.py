"""Whether the numbers of a labelled row are the statistic that its label announces.

Evidence is -log10 of the probability that an ordinary row agrees as well by chance.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from ...decomposition import Array
from .group_statistics import GroupStatistics
from .summary_labels import SummaryLabel

SUM_TOLERANCE = 0.005  # published totals are sums of unrounded figures
MEAN_TOLERANCE = 0.02  # in standard deviations
WEIGHTED_MEAN_TOLERANCE = 0.25
MAX_DECIMALS = 6
MAX_NESTED_GROUPS = 40
MIN_ROWS_FOR_ONE_MATCH = 5  # below this, one column may equal its sum by chance
MIN_EVIDENCE = 3
MIN_GROUP_EVIDENCE = 1.5  # of each subtotal; together they need twice MIN_EVIDENCE
MISMATCH_PENALTY = 0.7
# A series of subtotals is abandoned once this many more rows disagree than agree.
MAX_EXCESS_MISMATCHES = 5


@dataclass(frozen=True)
class LabelledRow:
    rowid: int
    labels: tuple[SummaryLabel, ...]
    values: Array
    preceding: GroupStatistics  # the rows since the previous labelled row


@dataclass(frozen=True)
class _Candidate:
    index: int
    label: SummaryLabel
    values: Array
    run: int  # adjacent candidates share a run, which lies between two groups of ordinary rows


def match_sums(values: Array, group: GroupStatistics) -> Array:
    return (np.abs(values - group.total) <= SUM_TOLERANCE * np.abs(group.total)) & (values != 0)


def is_grand_total(label: SummaryLabel, values: Array, table: GroupStatistics) -> bool:
    """Some of its columns may be averages, or empty."""
    is_beyond = (values > table.maximum) | (values < table.minimum)
    matches = match_sums(values, table) & is_beyond
    required_count = max(min(2, len(values)), np.isfinite(values).sum() / 3)
    if label.is_bare and table.row_count >= MIN_ROWS_FOR_ONE_MATCH:
        required_count = 1
    return label.statistic == "sum" and bool(matches.sum() >= required_count)


def confirm_labels(
    rows: Sequence[LabelledRow],
    trailing: GroupStatistics,
    table: GroupStatistics,
    assumed_labels: frozenset[SummaryLabel],
) -> set[SummaryLabel]:
    """The labels of mostly summary rows, if `table` excludes the rows with `assumed_labels`."""
    candidates, groups = _split_rows(rows, trailing, assumed_labels)
    runs, series = defaultdict(list), defaultdict(list)
    for candidate in candidates:
        runs[candidate.run].append(candidate)
        series[candidate.label.column, candidate.label.statistic].append(candidate)
    confirmed = {each.index for each in candidates if _is_table_summary(each, table)}
    for members in series.values():
        remaining = [each for each in members if each.index not in confirmed]
        confirmed |= _confirm_series(remaining, runs, groups, table)
    anchors = _select_majority_labels(candidates, confirmed)
    for members in runs.values():
        is_block = len({each.label for each in members}) == len(members)
        if is_block and any(each.index in confirmed and each.label in anchors for each in members):
            confirmed |= {each.index for each in members if _is_block_summary(each, groups, table)}
    return _select_majority_labels(candidates, confirmed)


def _select_majority_labels(
    candidates: Sequence[_Candidate], indices: set[int]
) -> set[SummaryLabel]:
    row_counts = Counter(each.label for each in candidates)
    hit_counts = Counter(each.label for each in candidates if each.index in indices)
    return {label for label, count in hit_counts.items() if count > row_counts[label] / 2}


def _split_rows(
    rows: Sequence[LabelledRow], trailing: GroupStatistics, assumed_labels: frozenset[SummaryLabel]
) -> tuple[list[_Candidate], list[GroupStatistics]]:
    """Run `n` of the candidates lies between groups `n` and `n + 1`."""
    empty = GroupStatistics.from_rows(np.empty((0, len(trailing.total))))
    candidates: list[_Candidate] = []
    groups = [empty]
    for index, row in enumerate(rows):
        groups[-1] += row.preceding
        if label := next((label for label in row.labels if label in assumed_labels), None):
            if groups[-1].row_count or not candidates:
                groups.append(empty)
            candidates.append(_Candidate(index, label, row.values, len(groups) - 2))
        else:
            groups[-1] += GroupStatistics.from_rows(row.values[None])
    groups[-1] += trailing
    return candidates, groups


def _is_table_summary(candidate: _Candidate, table: GroupStatistics) -> bool:
    label, values = candidate.label, candidate.values
    if label.statistic == "sum":
        return is_grand_total(label, values, table) or _is_weighted_mean(candidate, table)
    if label.statistic == "median":
        # No median is further than one standard deviation from the mean.
        return label.is_bare and not (np.abs(values - table.mean) > table.compute_sd(0)).any()
    return _compute_evidence(candidate, table, table) >= MIN_EVIDENCE


def _confirm_series(
    members: Sequence[_Candidate],
    runs: Mapping[int, Sequence[_Candidate]],
    groups: Sequence[GroupStatistics],
    table: GroupStatistics,
) -> set[int]:
    """Subtotals come in series: most must agree with the group before them, or after them."""
    evidence: dict[int, float] = {}
    for position, member in enumerate(members):
        # Two totals in a row may close nested groups.
        is_nested = sum(other.label.statistic == "sum" for other in runs[member.run]) > 1
        depth = MAX_NESTED_GROUPS if is_nested and member.label.statistic == "sum" else 1
        before, after = groups[member.run :: -1][:depth], groups[member.run + 1 :][:depth]
        scopes = [*accumulate(before), *accumulate(after)]
        max_evidence = max(_compute_evidence(member, scope, table) for scope in scopes)
        if member.label.is_bare and member.label.statistic == "sum":
            max_evidence = max(
                max_evidence,
                *(_compute_rate_evidence(member, x[0], table) for x in (before, after)),
            )
        if max_evidence >= MIN_GROUP_EVIDENCE:
            evidence[member.index] = max_evidence
        elif position + 1 - 2 * len(evidence) >= MAX_EXCESS_MISMATCHES:
            return set()
    is_series = len(evidence) >= max(2, 0.75 * len(members))
    return set(evidence) if is_series and sum(evidence.values()) >= 2 * MIN_EVIDENCE else set()


def _is_block_summary(
    candidate: _Candidate, groups: Sequence[GroupStatistics], table: GroupStatistics
) -> bool:
    """Next to a confirmed summary, a bare label is enough, unless it may be a name such as Max."""
    if candidate.label.is_bare and candidate.label.statistic not in ("min", "max", "sum"):
        return True
    scopes = [table, *groups[candidate.run : candidate.run + 2]]
    return any(_compute_evidence(candidate, scope, table) >= 1 for scope in scopes)


def _is_weighted_mean(candidate: _Candidate, group: GroupStatistics) -> bool:
    """The total of a table of rates."""
    values, spread = candidate.values, group.spread
    is_compared = np.isfinite(values) & (spread > 0)
    is_central = np.abs(values - group.mean) <= WEIGHTED_MEAN_TOLERANCE * spread
    return candidate.label.is_bare and bool(
        is_compared.sum() >= 3 and is_central[is_compared].all()
    )


def _compute_evidence(
    candidate: _Candidate, group: GroupStatistics, table: GroupStatistics
) -> float:
    values, statistic = candidate.values, candidate.label.statistic
    sd, step = group.compute_sd(0), _get_rounding_step(values)
    is_compared = np.isfinite(values) & (group.count > 0) & (table.spread > 0)
    tolerance = step / 2 + MEAN_TOLERANCE * sd
    match statistic:
        case "sum":
            matches, width = match_sums(values, group), 2 * SUM_TOLERANCE * np.abs(values)
            is_compared &= values != 0
        case "mean":
            matches, width = np.abs(values - group.mean) <= tolerance, 2 * tolerance
        case "sd":
            low, high = sd - tolerance, group.compute_sd(1) + tolerance
            matches, width = (low <= values) & (values <= high), high - low
        case "min" | "max":
            matches = values == (group.minimum if statistic == "min" else group.maximum)
            width = np.zeros(len(values))
        case _:
            return 0
    match_probability = np.maximum(width, step) / (2 * table.spread)
    # Many rows may share the end of a scale.
    is_bound = (values == table.minimum) | (values == table.maximum)
    match_probability[is_bound] = np.where(values % 1, 2 / np.maximum(table.count, 1), 0.4)[
        is_bound
    ]
    match_probability[(values < table.minimum) | (values > table.maximum)] = 0.01
    matches &= is_compared
    evidence = float(-np.log10(match_probability[matches].clip(0.005, 1)).sum())
    mismatch_count = int((is_compared & ~matches).sum())
    # A total may hold averages. Any row may hold a year or a code.
    if statistic == "sum":
        required_share = 1 / 3 if group.row_count > 1 else 3 / 4
        return evidence if matches.sum() >= required_share * is_compared.sum() else 0
    return (
        evidence - MISMATCH_PENALTY * mismatch_count if 2 * mismatch_count <= matches.sum() else 0
    )


def _compute_rate_evidence(
    candidate: _Candidate, group: GroupStatistics, table: GroupStatistics
) -> float:
    """The total of some rates lies between them, whatever their weights."""
    values, step = candidate.values, _get_rounding_step(candidate.values)
    is_compared = np.isfinite(values) & (group.count > 1) & (table.spread > 0)
    if ((values < group.minimum) | (values > group.maximum))[is_compared].any():
        return 0
    match_probability = np.minimum((group.maximum - group.minimum + step) / (2 * table.spread), 1)
    # Lying between two rows in every column is unlikely even when they are far apart.
    match_probability *= (group.count - 1) / (group.count + 1) if step < 1 else 1
    return float(-np.log10(match_probability[is_compared].clip(0.005)).sum())


def _get_rounding_step(values: Array) -> float:
    """One unit in the last decimal place that the row uses."""
    finite = values[np.isfinite(values)]
    decimals = (n for n in range(MAX_DECIMALS) if (finite.round(n) == finite).all())
    return 10.0 ** -next(decimals, MAX_DECIMALS)
