"""A survey's ranking question: k columns that hold 1 to k once each in every row."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from ...messages import _
from ..decisions import Adjustment, Decision, make_adjustment_id
from ..profile import Profile

MIN_ITEMS = 3
MAX_NAME = 40
MIN_ROWS, CHECKED_ROWS = 10, 1000
MIN_PERMUTATION_SHARE = 0.95


def exclude_rankings(profile: Profile) -> Iterator[Decision]:
    """Only beside more worded ratings: ranks run the other way, and their fixed sum makes axes."""
    columns = profile.default_columns
    ratings = {c.name for c in columns if profile.get_requested_spec(c.name).number_format.levels}
    runs = groupby(columns, lambda c: c.is_integer and c.name not in ratings and c.minimum >= 1)
    for run in [list(run) for may_be_ranks, run in runs if may_be_ranks and ratings]:
        names = [column.name for column in run]
        for items in _find_rankings(profile, names, max_count=len(ratings)):
            message = _(
                "{count} columns, from {column:q} on, rank their items from 1 to {count}, and "
                "were left out: they do not mix with ratings.",
                count=len(items),
                column=items[0][:MAX_NAME] + "…" * (len(items[0]) > MAX_NAME),
            )
            adjustment_id = make_adjustment_id("ranking", items[0])
            adjustment = Adjustment(adjustment_id, "ranking", tuple(items), len(items), message)
            yield Decision.from_exclusions(items, "ranking", adjustment)


def _find_rankings(profile: Profile, names: list[str], max_count: int) -> Iterator[list[str]]:
    values, start = next(profile.scan_result.column_store.iter_blocks()).read_numbers(names), 0
    while start < len(names):
        # The first item need not have been ranked last by anyone.
        least_count = max(MIN_ITEMS, int(profile.statistics[names[start]].maximum))
        counts = range(least_count, min(max_count, len(names) - start) + 1)
        count = next((n for n in counts if _contains_permutations(values[:, start : start + n])), 0)
        if count:
            yield names[start : start + count]
        start += count or 1


def _contains_permutations(values: np.ndarray) -> bool:
    expected = np.arange(1, values.shape[1] + 1)
    head = values[:CHECKED_ROWS]
    complete_rows = np.sort(head[~np.isnan(head).any(axis=1)], axis=1)
    if len(complete_rows) < MIN_ROWS:
        return False
    return bool((complete_rows == expected).all(axis=1).mean() >= MIN_PERMUTATION_SHARE)
