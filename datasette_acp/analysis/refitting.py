"""Corrections that need a first fit: nonrespondents and rare levels that take over an axis."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..decomposition import Moments
from ..decomposition.supplementary import compute_axis_correlations
from ..options import Options
from ..profiling.levels import MISSING_KEY, LevelPool, get_level_key
from ..profiling.reader import TableReader
from ..profiling.rules import Rule
from ..profiling.rules.categories import (
    NONRESPONSE_KEYS,
    exclude_nonrespondents,
    is_question,
    pool_rare_levels,
)
from ..profiling.selection import Selection, select_columns
from .batches import Batch
from .categories import ActiveCategories
from .fitting import Fit, fit_selection

CHECKED_AXES = 2  # those of the first map
DOMINANT_SHARE = 0.5
NONRESPONSE_ETA2 = 0.6
# A level is rare under this share of the rows, and under a quarter of an even share.
RARE_SHARE = 0.05
MIN_CAUSE_RATIO = 0.1  # of the largest contribution by a rare level
MAX_POOLING_ROUNDS = 6


def select_and_fit(
    reader: TableReader, options: Options, axis_count: int | None
) -> tuple[Selection, Fit]:
    def run_rules(*extra_rules: Rule) -> tuple[Selection, Fit]:
        selection = select_columns(reader, options, extra_rules)
        return selection, fit_selection(selection, options, axis_count)

    selection, fit = run_rules()
    row_rules: list[Rule] = []
    if _has_nonresponse_axis(fit):
        row_rules.append(exclude_nonrespondents)
        selection, fit = run_rules(*row_rules)
    pools: dict[str, LevelPool] = {}
    for _round in range(MAX_POOLING_ROUNDS):
        new_pools = _find_pools(fit, pools)
        if new_pools.items() <= pools.items() or not _has_two_columns_after_pooling(fit, new_pools):
            break
        pools |= new_pools
        selection, fit = run_rules(*row_rules, partial(pool_rare_levels, dict(pools)))
    return selection, fit


def _has_nonresponse_axis(fit: Fit) -> bool:
    """Whether an axis does little but separate the rows that skipped most questions."""
    model, features = fit.model, fit.batches.features
    skip_indices, question_count = [], 0
    for indices in features.level_indices.values():
        keys = {index: get_level_key(features.levels[index].level.value) for index in indices}
        nonresponse_indices = [index for index, key in keys.items() if key in NONRESPONSE_KEYS]
        if is_question(len(indices), len(nonresponse_indices)):
            skip_indices += nonresponse_indices
            question_count += 1
    if 2 * len(skip_indices) <= question_count or question_count < 2:
        return False

    def compute_moments(batch: Batch) -> Moments:
        is_nonrespondent = 2 * batch.values[:, skip_indices].sum(axis=1) > question_count
        scores = model.transform(batch.values, CHECKED_AXES)
        return Moments.of(np.column_stack([is_nonrespondent, scores]), batch.weights)

    moments = Moments.merge_all(map(compute_moments, fit.batches.iter_fitted_batches()))
    assert moments is not None
    return bool((compute_axis_correlations(moments) ** 2 > NONRESPONSE_ETA2).any())


def _find_pools(fit: Fit, previous_pools: Mapping[str, LevelPool]) -> dict[str, LevelPool]:
    """By column, the rare levels that contribute to an axis which rare levels dominate."""
    model, features = fit.model, fit.batches.features
    limits = np.zeros(len(model.mean))
    for indices in features.level_indices.values():
        limits[indices] = min(RARE_SHARE, 0.25 / len(indices))
    is_rare = (model.mean < limits) & (limits > 0)
    contributions = model.eigenvectors[:, :CHECKED_AXES] ** 2 * is_rare[:, None]
    dominated = contributions[:, contributions.sum(axis=0) > DOMINANT_SHARE]
    is_cause = (dominated > MIN_CAUSE_RATIO * dominated.max(axis=0)).any(axis=1)
    pools = {}
    for name, indices in features.level_indices.items():
        if causes := [index for index in indices if is_cause[index]]:
            keys = {get_level_key(value) for i in causes for value in _list_values(fit, i)}
            keys |= previous_pools[name].keys if name in previous_pools else set()
            host = None
            if model.mean[causes].sum() < limits[indices[0]]:
                host = _choose_host(fit, causes, [i for i in indices if not is_rare[i]], keys)
            pools[name] = LevelPool(frozenset(keys), host)
    return pools


def _list_values(fit: Fit, index: int) -> tuple[Any, ...]:
    level = fit.batches.features.levels[index].level
    return level.pooled or (level.value,)


def _choose_host(
    fit: Fit, rare: Sequence[int], frequent: Sequence[int], pooled_keys: set[str]
) -> str | None:
    """The frequent level whose rows are most like the rare ones. Missing values join the mode."""
    model, levels = fit.model, fit.batches.features.levels
    scores = ActiveCategories(model, fit.batches.features).mean_scores[:, :CHECKED_AXES]
    centre = np.average(scores[list(rare)], axis=0, weights=model.mean[list(rare)])
    distances = ((scores - centre) ** 2).sum(axis=1)
    ranks = -model.mean if pooled_keys == {MISSING_KEY} else distances
    level = levels[min(frequent, key=ranks.__getitem__)].level
    # An earlier round's pool may be frequent by now, and then needs no host.
    is_pool = level.pooled and level.value not in level.pooled
    return None if is_pool else get_level_key(level.value)


def _has_two_columns_after_pooling(fit: Fit, pools: Mapping[str, LevelPool]) -> bool:
    features = fit.batches.features
    lost_count = sum(
        pool.host is not None
        and all(
            get_level_key(features.levels[index].level.value) in (*pool.keys, pool.host)
            for index in features.level_indices[name]
        )
        for name, pool in pools.items()
    )
    return len(features.column_names) - lost_count >= 2
