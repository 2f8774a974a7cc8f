"""How isolated a column's extreme values are, when they have the shape of a code."""

import re
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ....decomposition import Array
from ....scan.column_store import ColumnStatistics, ColumnStore
from ....scan.value_tails import ValueTails

_REPEATED_DIGITS = r"7{2,}|8{2,}|9+[7-9]|9+\.9+"
SENTINEL = re.compile(
    rf"[789]|{_REPEATED_DIGITS}|6{{3,}}|32767|65535|2147483647"
    rf"|-(?:[1-9]0*|{_REPEATED_DIGITS}|6{{2,}}|1{{3,}}|999\.25|3276[78]|214748364[78])"
)
MAX_SCALE_SPAN = 10
MAX_DESIGN_LEVELS = 6
MAX_ADJACENT_CODE_SHARE = 0.1
MIN_COUNT_SPAN = 5
EDGE_VALUES = 12
FAR_SPANS = 4
# Minus the logarithm of the probability that the column's own tail gives such a gap.
MIN_SURPRISE = 11
MIN_SURPRISE_BELOW_SCALE = 5  # a scale that starts at 1 has no negative value
PRIOR_SURPRISE = 3


class Isolation(IntEnum):
    NONE = 0
    WEAK = 1  # a sentinel if another column establishes it
    OUTSIDE_SCALE = 2  # or if other columns have the same scale
    STRONG = 3  # or if it recurs in the column
    FAR = 4  # or if it recurs in the table


@dataclass(frozen=True)
class Candidate:
    value: float
    count: int
    isolation: Isolation


@dataclass(frozen=True)
class ColumnExtremes:
    candidates: list[Candidate]
    bounds: tuple[float, float]  # of the other values
    is_integer: bool


def is_sentinel_candidate(value: float) -> bool:
    return bool(SENTINEL.fullmatch(format(value, ".15g")))


# A span between values near 1e308 is infinite, which rightly leaves no code far from the rest.
@np.errstate(over="ignore", invalid="ignore")
def find_extremes(store: ColumnStore, column: ColumnStatistics) -> ColumnExtremes:
    """Reads no block unless the minimum or the maximum has the shape of a code."""
    no_candidate = ColumnExtremes([], (column.minimum, column.maximum), column.is_integer)
    if not (is_sentinel_candidate(column.minimum) or is_sentinel_candidate(column.maximum)):
        return no_candidate
    tails = ValueTails()
    for tails in store.iter_tails(column.name):
        if _is_contiguous_at_both_ends(tails.values, column):
            return no_candidate
    values, counts = tails.values, tails.counts
    splits = [
        (start, len(values) - size)
        for start in range(_count_leading_candidates(values, -1) + 1)
        for size in range(_count_leading_candidates(values[::-1], 1) + 1)
        if 0 < start + size < len(values)
    ]
    # The most candidates first. Each end is compared with what remains between the two.
    for start, end in sorted(splits, key=lambda split: split[1] - split[0]):
        outside_indices = np.r_[:start, end : len(values)]
        mean = (column.total - values[outside_indices] @ counts[outside_indices]) / (
            column.observed_count - counts[outside_indices].sum()
        )
        candidates = _grade_tail(values[:end], counts[:end], start, mean)
        candidates += _grade_tail(
            values[start:][::-1], counts[start:][::-1], len(values) - end, mean
        )
        if all(candidate.isolation for candidate in candidates):
            return ColumnExtremes(candidates, (values[start], values[end - 1]), column.is_integer)
    return no_candidate


def _count_leading_candidates(values: Array, sign: int) -> int:
    is_candidate = [value * sign > 0 and is_sentinel_candidate(value) for value in values]
    return [*is_candidate, False].index(False)


def _is_contiguous_at_both_ends(values: Array, column: ColumnStatistics) -> bool:
    """Whether steps of at most 1 already join each extreme to the rest, as in a scale of 0 to 9."""
    for extreme, sign in ((column.minimum, -1), (column.maximum, 1)):
        if extreme * sign > 0 and is_sentinel_candidate(extreme):
            inward = values[::-sign]
            size = _count_leading_candidates(inward, sign)
            if size == len(inward) or (np.abs(np.diff([extreme, *inward[: size + 1]])) > 1).any():
                return False
            if extreme == -1 and inward[size] == 0 and column.maximum >= MIN_COUNT_SPAN:
                return False  # below the counts 0, 1, 2..., an established -1 is a sentinel
    return True


def _grade_tail(values: Array, counts: Array, size: int, mean: float) -> list[Candidate]:
    """The first `size` of `values`, which run from one extreme to the other end of the rest."""
    if not size:
        return []
    other_values = values[size:]
    isolation = _measure_isolation(values[:size], counts[:size], other_values, counts[size:], mean)
    return [
        Candidate(
            code,
            int(count),
            Isolation.FAR if isolation and _is_far(code, other_values) else isolation,
        )
        for code, count in zip(values[:size].tolist(), counts, strict=False)
    ]


def _is_far(code: float, other_values: Array) -> bool:
    span = max(abs(other_values[-1] - other_values[0]), abs(other_values[0]) / FAR_SPANS)
    return len(other_values) > 1 and bool(abs(code - other_values[0]) > FAR_SPANS * span)


def _measure_isolation(
    codes: Array, code_counts: Array, other_values: Array, counts: Array, mean: float
) -> Isolation:
    """`other_values` starts with the value nearest to `codes`, and `mean` is its mean."""
    code, gap, span = (
        codes[-1],
        abs(codes[-1] - other_values[0]),
        abs(other_values[-1] - other_values[0]),
    )
    is_symmetric = np.isin(-codes, other_values).all() and 2 * len(codes) > len(other_values)
    if is_symmetric or codes[0] in (7, 8):
        return Isolation.NONE
    if len(other_values) == 1:
        return Isolation.WEAK if abs(code) >= 9 and gap > 5 else Isolation.NONE
    if _is_far(code, other_values):
        return Isolation.FAR
    # 97, 98 and 99 are one group, but a 77 beside 999 needs its own evidence.
    count = code_counts[np.abs(codes - code) <= (2 if abs(code) > 9 else 0)].sum()
    is_integer, steps = (
        bool((other_values % 1 == 0).all()),
        np.abs(np.diff(other_values[:EDGE_VALUES])),
    )
    is_only_negative = bool(code < 0 <= other_values[0])
    if is_integer and gap == 1:
        is_count = is_only_negative and len(codes) == 1 and span >= MIN_COUNT_SPAN
        return Isolation.WEAK if is_count else Isolation.NONE
    if is_integer and steps.min() == 1 and span <= MAX_SCALE_SPAN:
        # The expected count in the gap, if the frequencies continued across it.
        expected = (gap - 1) * np.sqrt(counts[0] * count)
        is_below_scale = is_only_negative and other_values[0] == 1 and steps.max() == 1
        # One skipped integer before frequent values is common: 1 to 5 days, then 7.
        is_continuation = code > 0 and gap == 2 and count > MAX_ADJACENT_CODE_SHARE * counts.sum()
        min_surprise = MIN_SURPRISE_BELOW_SCALE if is_below_scale else MIN_SURPRISE
        if expected >= min_surprise and not is_continuation:
            return Isolation.STRONG
        if not is_only_negative and expected < 2.5:
            return Isolation.NONE
        is_scale = steps.max() == 1 and min(other_values[0], other_values[-1]) in (0, 1, -span / 2)
        return Isolation.OUTSIDE_SCALE if is_scale else Isolation.WEAK
    if len(other_values) <= MAX_DESIGN_LEVELS and counts.sum() >= 2 * len(other_values):
        # The settings of an experiment, such as -80, -20, 4 and 25.
        return Isolation.WEAK if gap > 3 * steps.max() else Isolation.NONE
    if is_only_negative and not is_integer:
        return Isolation.STRONG
    if not is_only_negative and gap < span / 3:
        return Isolation.WEAK if abs(code) >= 999 else Isolation.NONE
    if not is_integer and code in (9, 77, 88, 97, 98, 99) and other_values[0] > code / 2:
        return Isolation.WEAK  # these codes belong to integer answers; here it may be a cap
    surprisal = _compute_surprisal(code, count, other_values, counts, mean)
    surprisal += PRIOR_SURPRISE * (not is_integer or (is_only_negative and code in (-1, -9)))
    return Isolation.STRONG if surprisal >= MIN_SURPRISE else Isolation.WEAK


def _compute_surprisal(
    code: float, count: float, other_values: Array, counts: Array, mean: float
) -> float:
    """Under an exponential tail, fitted to the values nearest to `code`."""
    size = min(np.searchsorted(np.cumsum(counts), EDGE_VALUES) + 2, EDGE_VALUES)
    points, cumulative_counts = np.array([code, *other_values[:size]]), np.cumsum(counts)
    is_skewed = abs(other_values[0] - other_values[-1]) > 2.6 * abs(mean - other_values[-1])
    may_be_cap = 0 < code < 100
    if may_be_cap and is_skewed:
        points, cumulative_counts = (
            np.log1p(np.abs(points - other_values[-1])),
            cumulative_counts + count,
        )  # a heavy tail
    gap, *steps = np.abs(np.diff(points))
    # A step times the count beyond it has a constant mean, which is the tail's scale.
    scale = cumulative_counts[: len(steps)] @ steps / counts[1 : len(steps) + 1].sum()
    # Only a cap makes equal values likely.
    tie_surprise = 0 if may_be_cap else (count - 1) * np.log(max(scale, 1))
    return float(count * gap / scale + tie_surprise)
