"""What each axis opposes: variables, categories and typical rows, with their tests."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...decomposition import Array
from ...decomposition.inference import compute_correlation_p, compute_eta2_p
from ..data import FittedData, cache_statistic
from ..result import Analysis, RowName
from .extreme_rows import find_extreme_rows
from .supplementary import compute_groups, compute_sup_columns

TYPICAL_ROWS = 3


@dataclass(frozen=True)
class VariableLink:
    name: str
    cor: float
    p_value: float
    supplementary: bool


@dataclass(frozen=True)
class GroupLink:
    name: str
    r2: float
    p_value: float


@dataclass(frozen=True)
class CategoryLink:
    group: str
    value: Any
    estimate: float
    v_test: float
    p_value: float


@dataclass(frozen=True)
class AxisDescription:
    """Lists run from the positive end of the axis to the negative one."""

    axis: int
    variables: list[VariableLink]
    groups: list[GroupLink]
    categories: list[CategoryLink]
    high_rows: list[tuple[RowName, float]]
    low_rows: list[tuple[RowName, float]]


@cache_statistic
def describe_axes(data: FittedData) -> list[AxisDescription]:
    return [
        AxisDescription(
            axis,
            _describe_variables(data, axis),
            *_describe_categories(data, axis),
            high_rows,
            low_rows,
        )
        for axis, (high_rows, low_rows) in enumerate(_list_typical_rows(data))
    ]


def _describe_variables(data: FittedData, axis: int) -> list[VariableLink]:
    sup_columns = [column for column in compute_sup_columns(data) if not np.isnan(column.cor[axis])]
    cor = data.model.variable_cor[:, axis]
    p_values = compute_correlation_p(cor, data.analysis.row_counts.used)
    links = [
        VariableLink(name, r, p, False)
        for name, r, p in zip(data.analysis.variables, cor.tolist(), p_values.tolist(), strict=True)
    ]
    links = [links[index] for index in data.analysis.features.numeric_indices]
    links += [
        VariableLink(c.name, c.cor[axis], compute_correlation_p(c.cor, c.count)[axis], True)
        for c in sup_columns
    ]
    return sorted(links, key=lambda link: -link.cor)


def _describe_categories(data: FittedData, axis: int) -> tuple[list[GroupLink], list[CategoryLink]]:
    count = data.analysis.row_counts.used
    group_links, category_links = _describe_active_categories(data.analysis, axis)
    for group in compute_groups(data):
        if group.name in data.analysis.features.level_indices:
            continue
        categories = group.categories
        p_value = compute_eta2_p(categories.eta2, len(group.levels), count)[axis]
        group_links.append(GroupLink(group.name, categories.eta2[axis], p_value))
        coord: Array = categories.coord[:, axis]
        p_values = compute_correlation_p(categories.indicator_cor[:, axis], count)
        tests = zip(coord - coord.mean(), categories.v_test[:, axis], p_values, strict=True)
        category_links += [
            CategoryLink(group.name, level.value, *test)
            for level, test in zip(group.levels, tests, strict=True)
        ]
    return group_links, sorted(category_links, key=lambda link: -np.nan_to_num(link.v_test))


def _describe_active_categories(
    analysis: Analysis, axis: int
) -> tuple[list[GroupLink], list[CategoryLink]]:
    count, categories, features = analysis.row_counts.used, analysis.categories, analysis.features
    group_links, category_links = [], []
    for name, indices in features.level_indices.items():
        eta2 = categories.eta2[name]
        group_links.append(
            GroupLink(name, eta2[axis], compute_eta2_p(eta2, len(indices), count)[axis])
        )
        means = categories.mean_scores[indices, axis]
        p_values = compute_correlation_p(analysis.model.variable_cor[indices, axis], count)
        tests = zip(means - means.mean(), categories.v_test[indices, axis], p_values, strict=True)
        category_links += [
            CategoryLink(name, features.levels[index].level.value, *test)
            for index, test in zip(indices, tests, strict=True)
        ]
    return group_links, category_links


def _list_typical_rows(data: FittedData) -> list[list[list[tuple[RowName, float]]]]:
    top_rows_by_end = find_extreme_rows(data, range(data.components), TYPICAL_ROWS)

    def list_rows(axis: int, sign: int) -> list[tuple[RowName, float]]:
        top_rows = top_rows_by_end[axis, sign]
        rows = zip(data.fetch_row_names(top_rows["rowid"]), top_rows.priority.tolist(), strict=True)
        return [(name, sign * distance) for name, distance in rows if distance > 0]

    return [[list_rows(axis, 1), list_rows(axis, -1)] for axis in range(data.components)]
